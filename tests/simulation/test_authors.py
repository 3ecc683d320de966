import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pmmbridge as pb

# Three synthetic samples of 30 from M2, drawn and saved in R.
SAVED_BY_R = Path(__file__).with_name("saved_by_r.rds")


@pytest.fixture(scope="module")
def sim():
    return pb.gedata(B=4, N=1000, n=100, id_m=2, id_design=2)


def by_hand(array, theta0, method):
    estimates = [pb.f_ML(array[:, :, b], method).estimate for b in range(array.shape[2])]
    bias, spread = np.mean(estimates) - theta0, np.std(estimates, ddof=1)
    return np.array([[bias, spread, np.hypot(bias, spread)]]) / abs(theta0)


def test_theta0_is_the_mean_of_every_population():
    array, theta0 = pb.gedata(B=3, N=50, n=50, id_m=3)
    assert array.shape == (50, 7, 3)
    assert theta0 == pytest.approx(array[:, 0].mean())


def test_gedata_draws_the_samples_of_simulate():
    array, _ = pb.gedata(B=3, N=400, n=40, seed=8)
    table = pb.simulate("M1", "Complete", 3, seed=8, n_jobs=1, N=400, n=40)
    assert table.bias[0] == pytest.approx(array[:, 0].mean() - 1)
    assert not np.array_equal(array, pb.gedata(B=3, N=400, n=40, seed=9).array)


def test_memory_holds_one_population():
    def peak(B):
        tracemalloc.start()
        pb.gedata(B=B, n=10)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(30) < 1.5 * peak(1)


@pytest.mark.parametrize("method", ["Naive", "Reg", "PMM1", "GAM", "KNN"])
@pytest.mark.filterwarnings("ignore:.*Donors are tied")
def test_fres_summarises_f_ml(sim, method):
    row = pb.FRES(sim, method, n_jobs=1)
    assert list(row) == ["RB", "RSE", "RRMSE"]
    np.testing.assert_allclose(row, by_hand(*sim, method))


def test_a_negative_mean_turns_only_the_bias(sim):
    mirrored = sim.array * np.array([-1, 1, 1, 1, 1, 1, 1])[:, None]
    row = pb.FRES((mirrored, -sim.theta0), "Naive")
    np.testing.assert_allclose(row, pb.FRES(sim, "Naive") * [-1, 1, 1])


def test_a_saved_simulation_gives_the_same_row(sim, tmp_path):
    sim.write(tmp_path / "sim.rds")
    pd.testing.assert_frame_equal(pb.FRES(tmp_path / "sim.rds", "Reg"), pb.FRES(sim, "Reg"))


def test_fres_of_a_list_saved_by_r_is_what_r_computes():
    row = pb.FRES(str(SAVED_BY_R), "Naive")
    np.testing.assert_allclose(row, [[0.4190823297065346, 0.2543779952375952, 0.4902429637775076]])


def test_fres_stops_at_a_sample_that_fails(sim):
    array = sim.array.copy()
    array[:, 1, 2] = 0
    with pytest.raises(pb.PmmError, match=r"sample 3 .*no respondents"):
        pb.FRES((array, sim.theta0), "Reg")


@pytest.mark.parametrize(
    ("indat", "message"),
    [
        (pd.DataFrame(np.ones((5, 7))), "use f_ML"),
        ((np.ones((5, 6, 3)), 1.0), "n x 7 x B"),
        ((np.ones((5, 7, 1)), 1.0), "at least two"),
        ((np.ones((5, 7, 3)), 0.0), "divides by theta0"),
    ],
)
def test_fres_refuses_other_input(indat, message):
    with pytest.raises(pb.PmmError, match=message):
        pb.FRES(indat, "Naive")

"""For the R user: the same call and the same estimate, with no R installed."""

from pathlib import Path

import pmmbridge as pb

dat = pb.read(Path(__file__).with_name("sample.rds"))
for method in ("Naive", "Reg", "PMM1", "GAM", "KNN", "SVM"):
    result = pb.f_ML(dat, method)
    print(f"{method:6} {result.estimate:.12f}", result.best_params or "")

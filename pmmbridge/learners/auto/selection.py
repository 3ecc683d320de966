"""Forward selection on a Gram matrix, with a price on every term."""

import numpy as np

from pmmbridge.arrays import Floats, Ints


def select_terms(terms: Floats, y: Floats, w: Floats, forced: int = 0) -> tuple[Ints, Floats]:
    """The chosen columns of centred `terms`, and their least-squares coefficients.

    The first `forced` columns enter unless they are collinear. Each further one must pay the
    extended BIC's price, which grows with the number of columns to choose from.
    """
    scaled = np.column_stack([terms, y]) * np.sqrt(w)[:, None]
    # A wide table's Gram matrix is larger than the table, and few of its rows are needed.
    gram = scaled.T @ scaled if len(y) > terms.shape[1] else None

    def products(column: int) -> Floats:
        return scaled[:, column] @ scaled if gram is None else gram[column]

    squares = np.einsum("ij,ij->j", scaled, scaled) if gram is None else gram.diagonal()
    sizes, total = squares[:-1], squares[-1]
    rows = w.sum() ** 2 / (w @ w)
    price = np.log(rows) + np.log(max(len(sizes) - forced, 1))

    left, reach, rss = sizes, products(-1)[:-1], total
    factor = np.zeros((min(len(sizes), len(y) + forced), len(sizes) + 1))
    chosen: list[int] = []
    for step in range(len(sizes)):
        gains = np.where(left > 1e-8 * sizes, reach**2 / np.maximum(left, 1e-300), -1)
        best = step if step < forced else int(gains.argmax())
        if step >= forced and (
            len(chosen) + 2 > len(y) / 3
            or rss <= 1e-12 * total
            or gains[best] <= -rss * np.expm1(-price / max(rows - len(chosen), 1))
        ):
            break
        if gains[best] < 0:
            continue
        known = factor[: len(chosen)]
        row = factor[len(chosen)] = (products(best) - known[:, best] @ known) / np.sqrt(left[best])
        left, reach, rss = left - row[:-1] ** 2, reach - row[:-1] * row[-1], rss - row[-1] ** 2
        chosen.append(best)
    known = factor[: len(chosen)]
    return np.array(chosen, int), np.linalg.solve(known[:, chosen], known[:, -1])

"""Statistics by group of a polars table with nulls."""

import lanefold as lf
import numpy as np
import polars as pl

SHOPS = ["north", "east", "south"]

random = np.random.default_rng(0)
sales = pl.DataFrame(
    {
        "shop": pl.Series(random.choice([*SHOPS, None], 10_000).tolist(), dtype=pl.Enum(SHOPS)),
        "price": pl.Series(random.lognormal(3, 1, 10_000)).scatter(np.arange(0, 10_000, 7), None),
    }
)

# A row with a null price drops out, and so does one with a null shop.
count, mean, spread = lf.reduce_by_key(
    sales["price"], sales["shop"].to_physical(), ("count", "mean", "std"), ddof=1
)
print(pl.DataFrame({"shop": SHOPS, "count": count, "mean": mean, "std": spread}))

for k, shop in enumerate(SHOPS):
    prices = sales.filter(shop=shop)["price"]
    assert (count[k], mean[k]) == (prices.count(), lf.mean(prices))
    assert np.isclose(spread[k], prices.std())

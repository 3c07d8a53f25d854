"""An area-weighted monthly climatology of a rolling mean, in xarray over Dask."""

import lanefold as lf
import numpy as np
import xarray as xr

# Three years of daily temperatures, with seasons that are strongest at the poles, and some gaps.
time = xr.date_range("2001-01-01", "2003-12-31")
lat, lon = np.linspace(-85, 85, 18), np.arange(0, 360, 15)
rng = np.random.default_rng(0)
season = np.cos(2 * np.pi * time.day_of_year.to_numpy() / 365)[:, None, None]
values = rng.normal(288 - season * (3 + lat[:, None] / 6), 2, (len(time), len(lat), len(lon)))
values[rng.random(values.shape) < 0.01] = np.nan
air = xr.DataArray(values.astype("float32"), {"time": time, "lat": lat, "lon": lon}, name="air")
area = np.cos(np.deg2rad(air.lat))


def climatology(air: xr.DataArray) -> xr.DataArray:
    smooth = lf.reduce_windows(air, 7, "nanmean", "time", center=True, min_count=4)
    monthly = lf.reduce_by_key(smooth, "time.month", "nanmean")
    return lf.nanmean(monthly, ("lat", "lon"), weights=area)


result = climatology(air.chunk(time=365)).compute()  # Nothing is read before `compute`.
print(result.to_series().round(2))

# Other chunks, or none, change no bit.
xr.testing.assert_identical(result, climatology(air.chunk(time=250, lat=9)).compute())
xr.testing.assert_identical(result, climatology(air))

# xarray's own methods agree, in float64.
smooth = air.astype("float64").rolling(time=7, center=True, min_periods=4).mean()
expected = smooth.groupby("time.month").mean().weighted(area).mean(("lat", "lon"))
xr.testing.assert_allclose(result, expected, rtol=1e-6)
print("Each chunking gave the same bits.")

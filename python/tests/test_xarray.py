"""DataArrays and Datasets, against xarray's own results and the bits of the plain call."""

import runpy
import tracemalloc
from pathlib import Path

import lanefold as lf
import numpy as np
import pytest

xr = pytest.importorskip("xarray")
pd = pytest.importorskip("pandas")


@pytest.fixture(autouse=True)
def _xarray_alone():
    """xarray's own code is the reference, and needs no compiler."""
    with xr.set_options(use_flox=False, use_numbagg=False, use_bottleneck=False):
        yield


@pytest.fixture
def air():
    """Its two short dimensions have one length, so only their names tell them apart."""
    rng = np.random.default_rng(0)
    coords = {
        "time": pd.date_range("2000-11-01", periods=70, freq="9D"),
        "lat": ("lat", [-60.0, -20.0, 10.0, 45.0], {"units": "degrees_north"}),
        "lon": [0, 90, 180, 270],
        "height": 2.0,
        "area": (("lat", "lon"), rng.random((4, 4))),
        "run": ("time", rng.choice(["wet", "dry", "cold"], 70), {"note": "a label"}),
    }
    values = rng.normal(280, 9, (70, 4, 4))
    return xr.DataArray(values, coords, ("time", "lat", "lon"), "air", {"units": "K"})


@pytest.fixture
def weather(air):
    return xr.Dataset(
        {
            "air": air,
            "wind": (air.drop_vars("area").isel(lon=0, drop=True).T - 280).assign_attrs(
                units="m/s"
            ),
            "depth": ("lat", [1.0, 2.0, 4.0, 8.0], {"units": "m"}),
            "observer": ("time", ["someone"] * 70),
        },
        attrs={"title": "weather"},
    )


def assert_like(ours, theirs):
    """The values are close, and the names, coordinates and attrs identical."""
    xr.testing.assert_allclose(ours, theirs, rtol=1e-10)
    xr.testing.assert_identical(xr.zeros_like(ours), xr.zeros_like(theirs))


def assert_bits(ours, plain):
    found, plain = ours.values, np.asarray(plain)
    assert (found.dtype, found.shape) == (plain.dtype, plain.shape)
    assert found.tobytes() == plain.tobytes()


@pytest.mark.parametrize("name", ["sum", "mean", "std", "min", "max"])
@pytest.mark.parametrize(
    ("names", "axis"), [("time", 0), ("lon", -1), (("lon", "time"), (0, 2)), (None, None)]
)
def test_axes(air, name, names, axis):
    air[3, 1, 2] = np.nan
    function = getattr(lf, f"nan{name}")
    assert_like(function(air, names), getattr(air, name)(names))
    assert_bits(function(air, names), function(air.data, axis))
    xr.testing.assert_identical(function(air, axis), function(air, names))


def test_several_operators_positions_and_keepdims(air):
    results = lf.reduce(air, ["argmax", lf.var], "time", ddof=1)
    assert type(results) is tuple
    assert_like(results[0], air.argmax("time"))
    assert_like(results[1], air.var("time", ddof=1))
    assert_like(lf.sum(air, ["lat"], keepdims=True), air.sum("lat", keepdims=True))
    assert lf.argmax(air).item() == air.data.argmax()


def test_the_order_is_row_major_in_any_layout():
    values = np.array([[1e30, -1e30], [1.0, 1.0]])
    columns = np.asfortranarray(values)
    assert lf.sum(columns) != lf.sum(values)
    assert_bits(lf.sum(xr.DataArray(columns)), lf.sum(values))


def test_an_array_named_as_its_coordinate(air):
    assert_like(lf.cumsum(air.lat), air.lat.copy(data=[-60.0, -80.0, -70.0, -25.0]))


def test_attrs_follow_the_option_and_are_not_shared(air, weather):
    lf.mean(air, "time").attrs["units"] = "C"
    assert air.attrs == {"units": "K"}
    with xr.set_options(keep_attrs=False):
        assert_like(lf.mean(air, "time"), air.mean("time"))
        assert_like(lf.mean(weather, "time"), weather.mean("time"))


def test_weights_and_where_align_by_name(air):
    weights, land = np.cos(np.deg2rad(air.lat)), air.area.T > 0.3
    ours = lf.mean(air, ("lat", "lon"), weights=weights, where=land)
    assert_like(ours, air.where(land).weighted(weights).mean(("lat", "lon")))
    plain = lf.mean(air.data, (1, 2), weights=weights.data[:, None], where=land.data.T)
    assert_bits(ours, plain)
    mean, total = lf.average(air, "lat", weights, returned=True)
    assert_like(mean, air.weighted(weights).mean("lat"))
    np.testing.assert_allclose(total, np.full((70, 4), weights.data.sum()))
    assert_bits(lf.sum(air, "lat", where=air.data > 280), lf.sum(air.data, 1, where=air.data > 280))


def test_a_mask_brings_its_own_dimension(air):
    regions = xr.DataArray(
        [[True, True, False, False], [False, True, True, True]],
        {"region": ["south", "north"], "lat": air.lat.data},
    )
    assert_like(lf.mean(air, "lat", where=regions), air.where(regions).mean("lat"))


def test_two_arrays(air):
    other = (air.isel(lon=1) ** 2).T
    xr.testing.assert_allclose(lf.vecdot(air, other, axis="time"), xr.dot(air, other, dim="time"))
    xr.testing.assert_allclose(lf.vecdot(other, air, axis="time"), xr.dot(other, air, dim="time"))
    xr.testing.assert_allclose(lf.correlation(air, other, "time"), xr.corr(air, other, "time"))
    ours = lf.covariance(air, other, "time", ddof=1)
    assert_bits(ours, lf.covariance(air.data, other.data.T[..., None], 0, ddof=1))


def test_functions(air):
    pytest.importorskip("numba")
    normal = air.mean("time").T
    ours = lf.map_reduce(lambda a, b: abs(a - b), "max", air, normal, axis="time")
    assert_like(ours, abs(air - normal).max("time"))


def test_nothing_as_large_as_the_input_is_made():
    field = xr.DataArray(np.ones((500, 1000)), dims=("y", "x"))
    field = field.assign_coords(lat=(("y", "x"), np.ones((500, 1000))))
    weights, kept = field.isel(x=0, drop=True), field.T > 0

    def peak(call):
        call()
        tracemalloc.start()
        try:
            call()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(lambda: lf.mean(field, "x", weights=weights, where=kept)) < field.nbytes / 20
    assert peak(lambda: lf.cumsum(field, "x")) < 1.1 * field.nbytes


def test_scans_and_windows(air):
    assert_like(lf.cumsum(air, "time"), air.copy(data=air.data.cumsum(0)))
    ours = lf.scan(air, "sum", "lat", reverse=True, exclusive=True)
    assert_bits(ours, lf.scan(air.data, "sum", 1, reverse=True, exclusive=True))
    for size, center in [(5, False), (4, True)]:
        ours = lf.reduce_windows(air, size, "nanmean", "time", center=center, min_count=size)
        assert_like(ours, air.rolling(time=size, center=center).mean())
        plain = lf.reduce_windows(air.data, size, "nanmean", 0, center=center, min_count=size)
        assert_bits(ours, plain)


def test_segments(air, weather):
    ours = lf.reduce_segments(air, xr.DataArray([0, 35, 70]), "mean", axis="time")
    assert_like(ours, air.drop_vars(["time", "run"]).coarsen(time=35).mean())
    assert_bits(ours, lf.reduce_segments(air.data, [0, 35, 70], "mean"))
    whole = lf.reduce_segments(weather, [0, 35, 70], "mean", axis="time")
    xr.testing.assert_identical(whole.air, ours)
    assert whole.depth.sizes == {"time": 2, "lat": 4}


@pytest.mark.parametrize("keys", ["time.month", "time.season", "time.date", "run", "lat"])
def test_keys_are_labels(air, keys):
    air = air.transpose("lon", "time", "lat")
    mean, spread = lf.reduce_by_key(air, keys, ("mean", "std"))
    theirs = air.drop_vars("area") if keys == "lat" else air
    assert_like(mean, theirs.groupby(keys).mean())
    assert_like(spread, theirs.groupby(keys).std())
    (along,) = air[keys].dims
    places = np.unique(air[keys].data, return_inverse=True)[1]
    assert_bits(mean, lf.reduce_by_key(air.data, places, "mean", air.get_axis_num(along)))
    xr.testing.assert_identical(lf.reduce_by_key(air, air[keys], "mean", along), mean)


@pytest.mark.parametrize(
    "labels",
    [
        [-2.5, np.nan, -7.0, -2.5],
        np.array(["b", None, "a", "b"], object),
        np.array(["2001", "NaT", "2000", "2001"], "datetime64[ns]"),
        pd.Categorical(["b", None, "a", "b"]),
    ],
)
def test_a_missing_label_drops_its_values(labels):
    values = xr.DataArray([1.0, 10.0, 100.0, 1000.0], dims="x")
    ours = lf.reduce_by_key(values, xr.DataArray(labels, dims="x"), "sum")
    assert ours.dims == ("group",)
    assert ours.data.tolist() == [100, 1001]
    assert list(ours.group.values) == [labels[2], labels[0]]


def test_an_index_of_pandas_holds_labels(air):
    ours = lf.reduce_by_key(air, air.indexes["time"].month.rename("month"), "sum", "time")
    assert_like(ours, air.groupby("time.month").sum())


def test_keys_of_a_stacked_dimension(air):
    stacked = air.drop_vars("area").stack(cell=("lat", "lon"))
    assert_like(lf.reduce_by_key(stacked, "lat", "sum"), stacked.groupby("lat").sum())
    xr.testing.assert_identical(lf.reduce_by_key(stacked, "cell", "sum"), stacked)


def test_integer_keys_with_no_names_or_with_a_size(air):
    keys = np.array([2, 0, -1, 2])
    plain = lf.reduce_by_key(air.data, keys, "sum", 1)
    for given, size in [(keys, None), (lf.KeyIndex(keys), None), (air.lat.copy(data=keys), 3)]:
        ours = lf.reduce_by_key(air, given, "sum", "lat", size=size)
        assert_bits(ours, plain)
        assert ours[ours.dims[1]].data.tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["sum", "mean", "std"])
def test_a_dataset(weather, name):
    for axis in ("time", ("time", "lat"), None):
        assert_like(lf.reduce(weather, name, axis), getattr(weather, name)(axis))
    ours = lf.reduce_by_key(weather, "time.month", name)
    theirs = getattr(weather.groupby("time.month"), name)()
    assert_like(ours, theirs.transpose("month", ...))


def test_a_datasets_other_verbs(weather):
    assert_like(lf.mean(weather, "lat"), weather.mean("lat"))
    numbers, weights = weather.drop_vars("observer"), np.cos(np.deg2rad(weather.lat))
    assert_like(lf.mean(numbers, "lat", weights=weights), numbers.weighted(weights).mean("lat"))
    assert_like(lf.sum(numbers, "lat", where=numbers > 3), numbers.where(numbers > 3).sum("lat"))
    xr.testing.assert_allclose(
        lf.cumsum(weather, "time"), weather.cumsum("time").assign_coords(weather.coords)
    )
    low, high = lf.reduce_windows(numbers, 3, ("min", "max"), "time", min_count=3)
    assert_like(low, numbers.rolling(time=3).min())
    assert_like(high, numbers.rolling(time=3).max())
    assert_like(lf.nancount(numbers, "time"), numbers.count("time"))
    assert_like(lf.argmax(numbers, "lat"), numbers.argmax("lat"))
    assert lf.argmax(numbers, "time").depth.data.tolist() == [0, 0, 0, 0]


def test_a_datasets_dates(weather):
    dated = weather.drop_vars("observer").assign(seen=weather.time.variable.to_base_variable())
    xr.testing.assert_identical(lf.max(dated, "time"), dated.max("time"))
    xr.testing.assert_identical(lf.mean(dated, "lat").seen, dated.mean("lat").seen)
    with pytest.raises(TypeError, match="variable 'seen'"):
        lf.mean(dated, "time")


def test_a_datasets_variable_as_keys(weather):
    weather = weather[["wind"]].reset_coords("run")
    assert_like(
        lf.reduce_by_key(weather, "run", "mean"),
        weather.groupby("run").mean().transpose("run", ...),
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda a: lf.sum(a, "lat", weights=a.lat[::-1]),
        lambda a: lf.sum(a, "lat", weights=a.lat[:3]),
        lambda a: lf.sum(a, "lat", weights=xr.DataArray([1.0], dims="lat")),
        lambda a: lf.sum(a, "time", where=(a > 0).assign_coords(lon=a.lon + 1)),
        lambda a: lf.vecdot(a, a[::-1], axis="time"),
        lambda a: lf.reduce_by_key(a, a.run[::-1], "sum"),
    ],
)
def test_indexes_that_disagree_raise(air, call):
    with pytest.raises(ValueError, match="align"):
        call(air)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda a: lf.sum(a, "depth"), ValueError, "no dimension 'depth'"),
        (lambda a: lf.sum(a, 3), ValueError, "out of bounds"),
        (lambda a: lf.sum(a, ("time", 0)), ValueError, "repeats"),
        (lambda a: lf.sum(a, a.lat), TypeError, "not its coordinate"),
        (lambda a: lf.sum(a, "time", out=np.empty((4, 4))), TypeError, "out does not go"),
        (lambda a: lf.sum(a, initial=a[0, 0, 0]), TypeError, "take numbers"),
        (lambda a: lf.sum(a.data, 2, weights=a.lat), TypeError, "first array"),
        (lambda a: lf.reduce_by_key(a.data, a.time.dt.month, "sum"), TypeError, "first array"),
        (lambda a: lf.average(a, "lat", a.lat.data), TypeError, "no names"),
        (lambda a: lf.sum(a.lat, weights=a.lat.to_series()), TypeError, "index of pandas"),
        (lambda a: lf.sum(a, weights=a.to_dataset()), TypeError, "must be one too"),
        (lambda a: lf.sum(a.to_dataset(), where=xr.Dataset()), ValueError, "lacks"),
        (lambda a: lf.sum(a.to_dataset(), 0), TypeError, "no order"),
        (lambda a: lf.max(a.reset_coords("run"), "time"), TypeError, "variable 'run'"),
        (lambda a: lf.cumsum(a), ValueError, "flattening"),
        (lambda a: lf.scan(a, "sum", ("lat", "lon")), TypeError, "one dimension"),
        (lambda a: lf.reduce_by_key(a, "area", "sum"), ValueError, "one dimension"),
        (lambda a: lf.reduce_by_key(a, "run", "sum", "lat"), ValueError, "lie along 'time'"),
        (lambda a: lf.reduce_by_key(a, a.run.rename("lat"), "sum"), ValueError, "rename"),
        (lambda a: lf.reduce_by_key(a, "nothing", "sum"), KeyError, "nothing"),
    ],
)
def test_refusals(air, call, error, cause):
    with pytest.raises(error, match=cause):
        call(air)


def refuse_to_compute(*_, **__):
    raise AssertionError("lazy data was computed")


@pytest.mark.parametrize(
    "call",
    [
        lambda a: lf.nanmean(a, "time"),
        lambda a: lf.mean(a, ("lat", "lon"), weights=a.area, where=a.lat > -30),
        lambda a: lf.mean(a.lat, "lat", weights=a),
        lambda a: lf.covariance(a, a.T, "time"),
        lambda a: lf.cumsum(a, "time"),
        lambda a: lf.reduce_windows(a, 5, "mean", "time", center=True),
        lambda a: lf.reduce_segments(a, [0, 20, 70], "sum", axis="time"),
        lambda a: lf.reduce_by_key(a, "time.month", ("mean", "std"))[1],
        lambda a: lf.reduce_by_key(a.reset_coords("area"), "time.season", "mean").air,
        lambda a: lf.std(a.reset_coords("area"), "time").area,
    ],
)
def test_dask_data_stays_lazy_and_has_the_same_bits(air, call):
    dask = pytest.importorskip("dask")
    with dask.config.set(scheduler=refuse_to_compute):
        lazy = call(air.chunk(time=27, lat=3))
    assert lazy.chunks is not None
    ours = lazy.compute(scheduler="synchronous")
    xr.testing.assert_identical(ours, call(air))
    assert_bits(ours, call(air))


def test_lazy_labels_are_refused(air):
    dask = pytest.importorskip("dask")
    lazy = air.chunk(time=27)
    with dask.config.set(scheduler=refuse_to_compute), pytest.raises(ValueError, match="lazy"):
        lf.reduce_by_key(lazy, "run", "sum")


def test_the_example(capsys):
    pytest.importorskip("dask")
    runpy.run_path(str(Path(__file__).parents[2] / "examples/python/climatology.py"))
    assert "the same bits" in capsys.readouterr().out

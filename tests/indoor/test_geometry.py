import json
import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from indoor.support import (
    act,
    begin,
    habitat,
    point_episode,
    pointnav,
    two_storeys,
    write_json,
    write_navmesh,
)  # fmt: skip
from scipy.sparse.csgraph import dijkstra

from embodied_il_tasks.indoor import paths
from embodied_il_tasks.indoor.frames import from_habitat, habitat_heading
from embodied_il_tasks.indoor.houses import generate_house
from embodied_il_tasks.indoor.navigator import Navigator
from embodied_il_tasks.indoor.navmesh import read_navmesh

SCENES = "habitat/scene_datasets"


def floor_of(navigator, island=None):
    """The mesh as one shapely shape."""
    layout = navigator.layout
    points = np.stack([layout.edges["x0"], layout.edges["y0"]], 1)
    chosen = [one for one in layout.polygons if island in (None, one["island"])]
    return shapely.union_all([shapely.Polygon(points[one["first"] : one["end"]]) for one in chosen])


def visibility_graph_distances(floor, vertices, ends):
    """Distances between `ends` [end, 3] by shapely and scipy alone."""
    points = np.concatenate([ends, np.unique(vertices, axis=0)])
    first, second = np.triu_indices(len(points), 1)
    lines = shapely.linestrings(np.stack([points[first, :2], points[second, :2]], 1))
    floor = floor.buffer(1e-6)
    shapely.prepare(floor)
    lengths = np.zeros((len(points), len(points)))
    lengths[first, second] = np.linalg.norm(points[first] - points[second], axis=1)
    lengths[first, second] *= shapely.covers(floor, lines)
    return dijkstra(lengths, directed=False, indices=range(len(ends)))[:, : len(ends)]


def all_distances(navigator, places):
    return np.array([[navigator.distance(start, goal) for start in places] for goal in places])


@pytest.fixture(scope="module")
def storeys(tmp_path_factory):
    path = write_navmesh(tmp_path_factory.mktemp("mesh") / "storeys.navmesh", two_storeys())
    return Navigator(read_navmesh(path))


@pytest.mark.parametrize("seed", range(4))
def test_distances_in_a_house_are_those_of_a_visibility_graph(seed):
    scene = generate_house(seed, 0.1)
    navigator = Navigator(scene)
    # Vertices are the hard cases: they lie on walls, and in line with others.
    places = [navigator.random_place(key) for key in range(25)]
    places += [navigator.snap(vertex + 1e-12) for vertex in scene.mesh.vertices[::8]]
    ends = np.array(places)[:, :3]
    expected = visibility_graph_distances(floor_of(navigator), scene.mesh.vertices, ends)
    np.testing.assert_allclose(all_distances(navigator, places), expected, atol=1e-4)


@pytest.mark.parametrize(("heights", "tolerance"), [(0, 1e-4), (1, 0.02)])
def test_distances_in_the_real_castle_are_those_of_a_visibility_graph(data, heights, tolerance):
    # With heights, the graph may save a little by leaving the taut path to avoid a raised corner.
    scene = read_navmesh(data / SCENES / "habitat-test-scenes/skokloster-castle.navmesh")
    mesh, scale = scene.mesh, [1, 1, heights]
    mesh = replace(mesh, vertices=mesh.vertices * scale, triangles=mesh.triangles * scale)
    scene = replace(scene, mesh=mesh)
    navigator = Navigator(scene)
    places = [navigator.random_place(key) for key in range(60)]
    islands = navigator.layout.polygons["island"]
    island = islands[places[0].polygon]
    vertices = scene.mesh.starts[islands[scene.mesh.owners] == island]
    ends = np.array(places)[:, :3]
    expected = visibility_graph_distances(floor_of(navigator, island), vertices, ends)
    np.testing.assert_allclose(all_distances(navigator, places), expected, atol=tolerance)


def test_the_way_to_the_floor_above_is_by_the_stairs(storeys):
    below, above = storeys.snap([4, 1, 0]), storeys.snap([4, 1, 3])
    to_stairs, up, from_stairs = math.hypot(3, 1), math.hypot(4, 3), math.hypot(1, 1)
    assert storeys.distance(below, above) == pytest.approx(to_stairs + up + from_stairs)
    assert storeys.route(below, above)[1:] == pytest.approx((1, 2))


def test_distances_between_storeys_are_symmetric(storeys):
    distances = all_distances(storeys, [storeys.random_place(key) for key in range(40)])
    assert distances.max() > 10
    np.testing.assert_allclose(distances, distances.T, atol=1e-4)


def test_an_island_is_infinitely_far(storeys):
    assert storeys.distance(storeys.snap([4, 1, 0]), storeys.snap([8.5, 0.5, 0])) == math.inf


def test_the_distance_to_a_set_is_that_to_its_nearest_member():
    navigator = Navigator(generate_house(5, 0.1))
    goals = [navigator.random_place(key) for key in range(100, 107)]
    starts = [navigator.random_place(key) for key in range(50)]
    singly = [[navigator.distance(start, goal) for start in starts] for goal in goals]
    together = [navigator.distance(start, *goals) for start in starts]
    np.testing.assert_allclose(together, np.min(singly, 0), atol=1e-4)


def test_a_point_snaps_to_the_mesh_within_a_quarter_metre(storeys):
    assert storeys.snap([3, 2.5, 1.4])[:3] == pytest.approx((3, 2.5, 1.5))
    assert storeys.snap([-0.2, 1.5, 3])[:3] == pytest.approx((0, 1.5, 3))
    assert storeys.snap([3, 1, 1.5]) is None
    assert storeys.snap([-0.3, 1, 0]) is None


def test_a_blocked_move_slides_or_else_fails(storeys):
    start = storeys.snap([3, 0.1, 0])
    assert storeys.move(start, 0.15, -0.2)[:3] == pytest.approx((3.15, 0, 0))
    assert storeys.move(start, 0.15, -0.2, slides=False) == start


def test_the_side_of_the_stairs_is_a_wall_to_both_floors(storeys):
    for height in (0, 3):
        assert storeys.move(storeys.snap([3, 1.9, height]), 0, 0.25)[:3] == (3, 2, height)


@pytest.mark.parametrize("slides", [True, False])
def test_random_moves_never_leave_the_mesh_or_pass_a_wall(slides):
    navigator, rng = Navigator(generate_house(7, 0.1)), np.random.default_rng(0)
    places, heading = [navigator.random_place(0)], 0.0
    targets = []
    for _ in range(5000):
        heading += rng.normal(0, 0.5)
        dx, dy = 0.25 * math.cos(heading), 0.25 * math.sin(heading)
        targets.append((places[-1].x + dx, places[-1].y + dy))
        places.append(navigator.move(places[-1], dx, dy, slides))
        # Sliding may round a corner, which is at most √2 times the straight way.
        assert navigator.distance(places[-1], places[-2]) <= (0.36 if slides else 0.2501)
    points, floor = np.array(places)[:, :2], floor_of(navigator).buffer(1e-9)
    assert shapely.covers(floor, shapely.points(points)).all()
    is_free = shapely.covers(floor, shapely.linestrings(np.stack([points[:-1], targets], 1)))
    arrived = np.isclose(points[1:], targets).all(1)
    assert 0.1 < is_free.mean() < 0.9
    assert arrived[is_free].all() if slides else (arrived == is_free).all()


def test_random_places_are_uniform_and_avoid_tiny_islands(storeys):
    places = np.array([storeys.random_place(key) for key in range(6000)])
    assert places[:, 0].max() < 6
    assert (places[:, 1] > 2).mean() == pytest.approx(6 / 30, abs=0.02)
    assert (places[:, 0] % 1 < 0.25).mean() == pytest.approx(0.25, abs=0.02)


def test_the_cache_of_fields_is_bounded():
    assert paths.make_cache(goals=10**7, corners=9000).fields.nbytes <= 64 << 20


def test_habitats_points_and_rotations_convert_to_our_frame():
    np.testing.assert_array_equal(from_habitat([1, 2, 3]), [1, -3, 2])
    quarter_left = [0, math.sqrt(0.5), 0, math.sqrt(0.5)]
    assert np.cos(habitat_heading([[0, 0, 0, 1], quarter_left])) == pytest.approx([0, -1])


def test_habitats_recorded_trajectory_replays_within_a_millimetre(data, tmp_path):
    golden = json.loads((data / "habitat/golden/trajectory.json").read_text())
    positions = golden["positions"]
    episode = point_episode((0, 0, 0), from_habitat(positions[-1]).tolist(), scene="van-gogh-room")
    episode |= {"start_position": positions[0], "start_rotation": golden["rotations"][0]}
    dataset = write_json(tmp_path / "golden.json", {"episodes": [episode]})
    batch = begin(pointnav(dataset=dataset, scenes=data / SCENES))
    assert len(positions) == 58
    for action, position in zip(golden["actions"], positions[1:], strict=False):
        act(batch, action.rpartition("_")[2])
        assert math.dist(habitat(batch.agents[["x", "y", "z"]][0]), position) < 1e-3


def test_habitats_recorded_distances_are_matched(data):
    cases = json.loads((data / "habitat/golden/geodesics.json").read_text())
    navigator = Navigator(read_navmesh(data / SCENES / "habitat-test-scenes/van-gogh-room.navmesh"))
    for case in cases["single_end"] + cases["multi_end"]:
        points = from_habitat([case["start"], *case.get("ends", [case.get("end")])])
        distance = navigator.distance(*map(navigator.snap, points))
        assert distance == pytest.approx(case["expected"], abs=1e-3)


def test_a_real_navmesh_of_version_two_is_read(data):
    navigator = Navigator(read_navmesh(data / SCENES / "replica_cad/apt_0.navmesh"))
    distances = all_distances(navigator, [navigator.random_place(key) for key in range(20)])
    assert 5 < distances[np.isfinite(distances)].max() < 20

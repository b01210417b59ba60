import numpy as np
import pytest
from model_files import box, image_bytes, in_file, load, square, write_glb
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError
from scipy.spatial.distance import pdist

from gnc_core.errors import InputError
from inspection_scene.pois.choose import make_pois
from inspection_scene.pois.settings import PoiSettings
from inspection_scene.rays import RayCaster


def pois_of(model, seed=0, **settings):
    return make_pois(model, RayCaster(model), PoiSettings(**settings), seed)


@pytest.fixture(scope="module")
def boxes(tmp_path_factory):
    """In cm and y up: an inside-out 4 m hull with a hidden tank, and a 1 m camera on a wire."""
    hull = box((400, 400, 400), (1000, 0, 0))
    meshes = [
        hull | {"name": "habitat", "faces": hull["faces"][:, ::-1]},
        box((100, 100, 100), (1000, 0, 0)) | {"name": "tank"},
        box((100, 100, 100), (1000, 1000, 0)) | {"name": "camera"},
        box((1, 750, 1), (1000, 575, 0)) | {"name": "camera_wire"},
    ]
    return load(write_glb(tmp_path_factory.mktemp("m") / "m.glb", meshes), unit="cm")


def test_sampled_pois_face_outward_and_share_by_root_of_area(boxes):
    pois = pois_of(boxes)
    classes = np.array(boxes.classes)[pois.class_id]
    assert len(pois) == 200 and set(classes) == {"habitat", "instrument"}
    assert 33 <= np.sum(classes == "instrument") <= 47
    assert set(pois.part_id) == {0, 2}
    on_hull = classes == "habitat"
    from_centre = in_file(boxes, pois.r_target_m[on_hull]) - [1000, 0, 0]
    outward = pois.normal_target[on_hull] @ boxes.T_target_file[:3, :3] * 100
    assert_allclose(np.sum(from_centre * outward, axis=1), 200, rtol=1e-4)
    assert np.sort(np.abs(from_centre))[:, 1].max() < 199  # None on an edge.
    # 160 points at random on 96 m^2 would have a pair within about 0.04 m.
    assert pdist(pois.r_target_m[on_hull]).min() > 0.15


def test_the_seed_decides(boxes):
    first, again, other = (pois_of(boxes, seed).r_target_m for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("count", [1, 2, 5000])
def test_any_count_gives_distinct_points(boxes, count):
    assert len(np.unique(pois_of(boxes, count=count).r_target_m, axis=0)) == count


def test_named_parts(boxes):
    assert set(pois_of(boxes, parts=["*WIRE"]).part_id) == {3}
    assert set(pois_of(boxes, parts=["instrument"]).part_id) == {2}
    with pytest.raises(InputError, match="seen from outside"):
        pois_of(boxes, parts=["tank"])
    with pytest.raises(InputError, match=r"pois\.parts.*'camera'"):
        pois_of(boxes, parts=["camra"])
    for settings in ({"count": 0}, {"count": 5001}, {"parts": ["tank"], "file": "p.csv"}):
        with pytest.raises(ValidationError):
            PoiSettings(**settings)


def test_both_sides_of_a_sheet_but_not_its_cut_outs(tmp_path):
    file = write_glb(
        tmp_path / "m.glb",
        [square() | {"material": 0}],
        images=[image_bytes([[[9, 9, 9, 0], *[[9, 9, 9, 255]] * 3]])],
        materials=[
            {"alphaMode": "MASK", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}
        ],
    )
    pois = pois_of(load(file, up_axis="z"))
    assert -0.5 <= pois.r_target_m[:, 0].min() < -0.3
    assert 70 < np.sum(pois.normal_target[:, 2] > 0) < 130


def from_table(model, tmp_path, content):
    (tmp_path / "p.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return pois_of(model, file=tmp_path / "p.csv")


@pytest.mark.parametrize(
    "text",
    [
        "name,x,y,z\nhatch é,1203,10.5,-20\nlens,1000,1049,0\n",
        "\ufeffName;X;Y;Z\r\nhatch é;1203;10,5;-20\r\n;;;\r\nlens;1000;1049;0",
        "sep=,\nMy points\n\nZ (cm), Y (cm), X (cm), Name, Note,\n"
        '-2E+01, 10.5, 1203, hatch é, "a, b",\n# later\n0, 1049, 1000, lens,,\n',
        "id\tx\ty\tz\tname\r1\t1203\t10.5\t\N{MINUS SIGN}20\thatch é\r2\t1000\t1049\t0\tlens\r",
        '# name x  y z\n"hatch é"   1203 10.5 -20\nlens 1000 1049 0 \n',
        "name,x,y,z,nx,ny,nz\nhatch é,1203,10.5,-20,2,0,0\nlens,1000,1049,0,,,\n",
    ],
)
def test_tables_as_people_save_them(boxes, tmp_path, text):
    pois = from_table(boxes, tmp_path, text)
    assert pois.names == ("hatch é", "lens")
    assert_allclose(
        in_file(boxes, pois.r_target_m), [[1200, 10.5, -20], [1000, 1050, 0]], atol=0.01
    )
    assert_allclose(pois.normal_target, [[1, 0, 0], [0, 0, 1]], atol=1e-6)
    assert [boxes.classes[i] for i in pois.class_id] == ["habitat", "instrument"]


def test_hashes_and_line_breaks_in_names(boxes, tmp_path):
    text = (
        'name,x,y,z\n"#A2",1200,0,0\n# A3,1200,9,0\n#rear side\n"# a, b",,,\n'
        '#4 bolt,800,0,0\n"big\ndish",800,9,0\n'
    )
    assert from_table(boxes, tmp_path, text).names == ("#A2", "#4 bolt", "big dish")


def test_the_side_of_a_sheet_comes_from_the_normal_or_the_point(tmp_path):
    model = load(write_glb(tmp_path / "m.glb", [square()]), up_axis="z")
    pois = from_table(model, tmp_path, "x,y,z,nx,ny,nz\n0,0,0,0,0,1\n0,0,0,0,0,-1\n")
    assert_allclose(pois.normal_target[:, 2], [1, -1])
    pois = from_table(model, tmp_path, "0.5,0,0.01\n0.5,0,-0.01\n")
    assert_allclose(pois.normal_target[:, 2], [1, -1])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header"),
        ("x,y,z\n", "0 POIs"),
        ("x,y,z\n" + "1200,0,0\n" * 5001, "5001 POIs"),
        ("x,y\n1,2\n", "x, y and z"),
        ("x,y,z,x\n1,2,3,4\n", "2 columns for x"),
        ("x,y,z,nx\n1,2,3,4\n", "all or none"),
        ("x,y,z\n1200,0,0\n\n1300,0,0\n", "Row 4 .* from the target's surface"),
        ("x,y,z\n1e300,0,0\n", "Row 2 .* from the target's surface"),
        ("x,y,z\n1050,0,0\n", "Row 2 .* cannot be seen"),
        ("x,y,z\n1200,nan,0\n", "Row 2 .* 'nan' for y"),
        ("x,y,z\n1200,0\n", "Row 2 .* '' for z"),
        ("x,y,z\n1200,0,5,0\n", "Row 2 .* more cells"),
        ("x;y;z\n1,200;0.5;0\n", "Row 2 .* '1,200' for x"),
        ('x,y,z\n"1,200",0,0\n', "Row 2 .* '1,200' for x"),
        ("x,y,z\n1200,0,0\n#DIV/0!,0,0\n", "Row 3 .* '#DIV/0!' for x"),
        ("x,y,z\n#N/A,0,0\n1200,0,0\n", "Row 2 .* '#N/A' for x"),
        ('x,y,z,name\n1200,0,0,"big dish\n800,0,0,hatch\n', "Row 2 .* opens a quote"),
        ('x,y,z,name\n1200,0,0,a\n1200,9,0,"dish\n800,0,0,pipe 2"\n', "Row 3 .* opens a quote"),
        ('name;x;y;z\n"dish;1200;0;0\n"hatch";800;0;0\n', "Row 2 .* opens a quote"),
        ('x,y,z\n1200,0,0\n# was,"old\n800,0,0\n', "Row 3 .* opens a quote"),
        ("name,x,y,z\nA1,1200,0,0\n#A2,800,0,0\n", "Row 3 .* starts with #"),
        ("name,x,y,z\na,1200,0,0\nb,800,9,0\nTotal,2000,9,0\n", "Row 4 .* sums up"),
        ("name,x,y,z\na,1200,0,0\nb,1200,9,0\nAverage,1200,4.5,0\n", "Row 4 .* sums up"),
        ("x_m,y_m,z_m\n12,0,0\n", "says m"),
        ("x,y,z,nx,ny,nz\n1200,0,0,-1,0,0\n", "Row 2 .* normal"),
        ("x,y,z\n1200,0,0\n".encode("utf-16"), "UTF-8"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_table_names_the_cause(boxes, tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        from_table(boxes, tmp_path, content)


def test_sampled_iss_pois_come_back_from_a_table(models, tmp_path):
    model = load(models / "iss.glb", size_m=112)
    pois = pois_of(model)
    table = np.c_[in_file(model, pois.r_target_m), pois.normal_target @ model.T_target_file[:3, :3]]
    np.savetxt(tmp_path / "p.csv", table, header="x y z nx ny nz")
    back = pois_of(model, file=tmp_path / "p.csv")
    assert_allclose(back.r_target_m, pois.r_target_m, atol=0.02)
    assert np.mean(np.sum(back.normal_target * pois.normal_target, axis=1) > 0.95) > 0.98

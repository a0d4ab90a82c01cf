import pytest

from fastlbp import load_dataset

FILES = ["a.jpg", "b.jpg", "c.jpg", "d.jpg"]


def pattern(groups):
    """Number the groups in the order of their first images."""
    return None if groups is None else [list(dict.fromkeys(groups)).index(g) for g in groups]


@pytest.fixture
def with_columns(make, read):
    def with_columns(header, cells, **options):
        make(*FILES)
        lines = map(",".join, zip(FILES, "xyxy", cells, strict=True))
        return read(f"image,label,{header}", *lines, **options)

    return with_columns


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("{}_left.jpeg", "{}_right.jpeg"),
        ("P0{}_OS.png", "P0{}_OD.png"),
        ("{}_L.jpg", "{}_R.tif"),
        ("Image_0{}L.jpg", "Image_0{}R.jpg"),
        ("RET00{}OS.jpg", "RET00{}OD.jpg"),
        ("{} Left Eye.jpg", "00{}-RIGHT-eye.jpg"),
        ("{}_left_1.jpg", "{}_right_2.jpg"),
        ("left_{}.jpg", "right_{}.jpg"),
        ("R0{}_L.jpg", "R0{}_R.jpg"),
        ("2024_LE_{}.jpg", "2024_RE_{}.jpg"),
        ("left/{}.jpg", "right/{}.jpg"),
    ],
)
def test_the_two_eyes_in_file_names_are_one_patient(make, read, left, right):
    files = [f"x/{left.format(1)}", f"x/{left.format(2)}", "x/z.jpg", f"y/{right.format(1)}"]
    make(*files)
    assert pattern(load_dataset(".").groups) == [0, 1, 2, 0]
    assert load_dataset(".", group=False).groups is None
    lines = [f"{at},{name},{name[0]}" for at, name in enumerate(files)]
    assert pattern(read("id,image,label", *lines).groups) == [0, 1, 2, 0]


@pytest.mark.parametrize(
    "files",
    [
        ["x/p1/OD/1.jpg", "x/p1/OS/1.jpg", "x/p2/OD/1.jpg", "y/p3/OD/1.jpg", "y/p3/OS/1.jpg"],
        ["x/p1/left.jpg", "x/p1/right.jpg", "x/p2/left.jpg", "y/p3/left.jpg", "y/p3/right.jpg"],
    ],
)
def test_a_table_of_eyes_in_a_folder_for_each_patient(make, read, files):
    make(*files)
    lines = [f"{name},{name[0]}" for name in files]
    assert pattern(read("image,label", *lines).groups) == [0, 0, 1, 2, 2]


@pytest.mark.parametrize("layout", ["{}/{}/{}.png", "{}/{}/visit/{}.png", "{}/left/{}/{}.png"])
def test_sub_folders_of_a_class_are_an_error_until_group_says_what_they_are(make, layout):
    make(*(layout.format(*each) for each in ["xa1", "xa2", "xb1", "yb2", "yc1"]))
    with pytest.raises(ValueError, match=r'sub-folders.*group="folder".*group=False'):
        load_dataset(".")
    assert load_dataset(".", group="folder").groups.tolist() == list("aabbc")
    assert load_dataset(".", group=False).groups is None


def test_patients_by_folder_need_folders(make):
    make("x/1.png", "y/2.png")
    with pytest.raises(ValueError, match="needs a sub-folder for each patient"):
        load_dataset(".", group="folder")


@pytest.mark.parametrize("header", ["group", "Case", "material_id", "set_no", "ID"])
@pytest.mark.parametrize(
    "cells", ["train train test test", "Training val val external", "7 9 7 9", "A b a B"]
)
def test_a_split_or_the_classes_again_are_no_patients(with_columns, header, cells):
    assert with_columns(header, cells.split()).groups is None


def test_a_column_that_is_named_gives_the_patients_whatever_it_holds(with_columns):
    assert with_columns("patient", "7979").groups.tolist() == list("7979")
    assert with_columns("group", "7979", group="group").groups.tolist() == list("7979")


@pytest.mark.parametrize(
    "names",
    [
        ["1_left", "2_left", "3_right"],
        ["tile1_r1_c1", "tile1_r2_c1", "tile2_r1_c1"],
        ["1_bright", "1_cleft", "1_color"],
    ],
)
def test_other_names_make_no_patients(make, names):
    make(*(f"x/{name}.jpg" for name in names))
    assert load_dataset(".").groups is None


@pytest.mark.parametrize(
    "header",
    ["Pt ID", "case_no", "Study ID", "lesion_id", "StudyInstanceUID", "Case #",
     "STUDYID", "Record number", "ID_animal", "eye_id", "case", "group"],
)  # fmt: skip
def test_a_repeating_identifier_gives_the_patients(with_columns, header):
    assert with_columns(header, "1123").groups.tolist() == list("1123")


@pytest.mark.parametrize(
    "header",
    ["age", "Sex", "grade", "site", "Site ID", "center_no", "class_id", "camera_id", "Grader ID",
     "ICD code", "visit_no",
     "Image No", "fold_id", "No DR", "no_of_lesions", "Number of scans",
     "eye", "lesion", "fluid", "valid", "hospital_id", "Age group", "sex_code",
     "Photographer ID"],
)  # fmt: skip
def test_what_patients_share_is_no_patient(with_columns, header):
    assert with_columns(header, "1122").groups is None


def test_the_id_of_the_whole_study_is_no_patient(with_columns):
    assert with_columns("Study ID", "7777").groups is None


def test_of_nested_identifiers_the_wider_holds(with_columns):
    cells = ["1,1,A", "1,1,A", "2,1,A", "3,2,A"]
    assert with_columns("lesion_id,case_no,Group", cells).groups.tolist() == list("1112")


def test_identifiers_that_disagree_are_both_named(with_columns):
    cells = ["1,1", "1,2", "2,2", "2,1"]
    with pytest.raises(ValueError, match="'lesion_id', 'case_no' could each give the patient"):
        with_columns("lesion_id,case_no", cells)
    assert with_columns("lesion_id,case_no", cells, group="case_no").groups.tolist() == list("1221")


def test_an_id_for_each_eye_does_not_part_a_patient(make, read):
    files = ["1_L_a.jpg", "1_L_b.jpg", "1_R_a.jpg", "2_R_a.jpg"]
    make(*files)
    lines = [f"{name},x,{name[:3]}" for name in files]
    assert pattern(read("image,label,eye_id", *lines).groups) == [0, 0, 0, 1]


@pytest.mark.parametrize("header", ["patient", "case_no"])
@pytest.mark.parametrize(
    "blank",
    ["NA", "nan", "#N/A", "n.a.", "<NA>", "NULL", "None", "unknown", "-", "#REF!", "1.23457E+11"],
)
def test_a_missing_patient_is_named_with_its_row(with_columns, header, blank):
    with pytest.raises(ValueError, match="row 4: its patient is missing"):
        with_columns(header, ["1", "1", blank, blank])


@pytest.mark.parametrize("header", ["site", "Site ID", "Clinic"])
def test_a_column_of_sites_is_found_and_counted(with_columns, header):
    dataset = with_columns(header, ["North", "north", "North", "South"])
    assert dataset.sites.tolist() == ["North", "North", "North", "South"]
    assert dataset.describe() == "4 images at 2 sites: x 2, y 2"


def test_sites_can_be_named_or_ignored(with_columns):
    dataset = with_columns("Study ID", "1122", site="study id")
    assert (dataset.sites.tolist(), dataset.groups) == (list("1122"), None)
    assert with_columns("site", "1122", site=False).sites is None
    assert with_columns("site", "1122", classes=["y"]).sites.tolist() == ["1", "2"]
    with pytest.raises(ValueError, match="no column 'where'"):
        with_columns("site", "1122", site="where")


def test_a_missing_site_stops_only_those_who_asked_for_sites(with_columns):
    cells = ["a", "a", "", "b"]
    with pytest.warns(UserWarning, match="passing over the sites: row 4"):
        assert with_columns("site", cells).sites is None
    with pytest.raises(ValueError, match="row 4: its site is missing"):
        with_columns("site", cells, site="site")

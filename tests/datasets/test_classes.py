from pathlib import Path

import pytest

from fastlbp import load_dataset
from fastlbp.datasets.classes import healthy_class
from fastlbp.datasets.dataset import refuse_replacing_labels


@pytest.fixture
def with_labels(make, read):
    def with_labels(labels, **options):
        make(*(f"{at}.jpg" for at in range(len(labels))))
        lines = (f'{at}.jpg,"{label}"' for at, label in enumerate(labels))
        return read("image,label", *lines, **options).labels.tolist()

    return with_labels


@pytest.mark.parametrize(
    "value",
    [
        "#REF!",
        "#VALUE!",
        "#DIV/0!",
        "#NAME?",
        "#N/A",
        "#WERT!",
        "#NV",
        "Err:502",
        "####",
        "#SPILL!",
        "NA",
        "NULL",
    ],
)
def test_an_error_of_a_spreadsheet_is_no_class(with_labels, value):
    with pytest.raises(ValueError, match=r"row 3: '1\.jpg' has no label"):
        with_labels(["a", value, "b"])


@pytest.mark.parametrize(
    "labels",
    [
        ["normal", "brvo;glaucoma", "glaucoma;brvo"],
        ["normal", "brvo;glaucoma", "brvo; dr"],
        ["brvo", "brvo|glaucoma", "normal"],
        ["normal fundus", "lens dust\uff0cnormal fundus"],
        ["['G']", "['G', 'D']"],
        ["1", "1,2", "2", "1,2,3"],
    ],
)
def test_a_cell_with_several_labels_is_refused(with_labels, labels):
    with pytest.raises(ValueError, match=r"row 3: .* holds several labels"):
        with_labels(labels)
    assert with_labels(labels, classes=labels[:2]) == labels[:2]


@pytest.mark.parametrize(
    "labels",
    [
        ["0.31", "0.47", "0.52"],
        ["0,31", "0,47", "1", ">0,9"],
        ["31.5%", "47.2%", "-1e-3"],
        [str(n / 2) for n in range(12)] * 3,
    ],
)
def test_measurements_are_no_classes(with_labels, labels):
    with pytest.raises(ValueError, match="continuous numbers, not classes"):
        with_labels(labels)


@pytest.mark.parametrize(
    "labels",
    [
        ["0", "0.5", "1", "2"],
        ["0.1", "0.2"] * 2,
        [str(n) for n in range(40)],
        ["None", "unknown", "#1", "C#"],
        ["DR, mild", "DR, severe", "normal"],
        ["cotton", "cotton/silk", "orange", "orange peel"],
        ["3+4", "4+3"],
        ["red", "oak", "red oak"],
        ["red oak", "oak red", "brvo and dr", "dr and brvo"],
        ["cotton", "silk", "cotton/silk", "cotton + silk"],
        ["Na", "K", "Nan", "Null"],
        ["[1, 0]", "[0, 1]"],
        ["target", "case", "class"],
    ],
)
def test_unusual_classes_are_kept(with_labels, labels):
    assert with_labels(labels) == labels


@pytest.mark.parametrize(
    "pair",
    ["NoDR/DR", "No_DR/DR", "non-DR/DR", "nodr/dr", "DR negative/DR", "['N']/['G']", "N/D",
     "nonglaucoma/glaucoma", "NonReferable/Referable", "without DR/DR", "DR_negative/DR_positive",
     "benign/atypical", "Healthy/NotHealthy", "healthy/unhealthy", "control/case", "no/yes",
     "normal fundus/normal-tension glaucoma", "ok/not ok", "OK/NOK", "good/defect", "good/no good",
     "Pass/Fail", "absent/present", "negative/non-negative", "no defect/defect", "2/10", "-1/1",
     "0.5/1", "False/True"],
)  # fmt: skip
def test_the_healthy_class_is_known_in_either_order(pair):
    names = pair.split("/")
    assert (healthy_class(names), healthy_class(names[::-1])) == (0, 1)


@pytest.mark.parametrize(
    "names",
    [
        ["NPDR", "PDR"],
        ["nAMD", "AMD"],
        ["refer", "routine"],
        ["no drusen", "glaucoma"],
        ["normal", "benign"],
        ["nodule", "cyst"],
        [0, 1, 2],
    ],
)
def test_no_healthy_class_is_guessed(names):
    assert healthy_class(names) is None


def test_folders_that_differ_in_case_are_different_classes(make):
    make(*(f"{name}/1.png" for name in "AaBb"))
    if len(list(Path().iterdir())) < 4:
        pytest.skip("this file system ignores case")
    assert load_dataset(".").labels.tolist() == list("ABab")
    assert load_dataset(".", classes=["a", "B"]).labels.tolist() == list("Ba")


@pytest.mark.parametrize(
    "names",
    [
        ["Training Set", "Test Set"],
        ["a. Training Set", "b. Testing Set"],
        ["train_images", "test_images", "extra"],
        ["Training400", "REFUGE-Validation400"],
        ["TrainSet", "Evaluation_Set"],
        ["trainset", "testset"],
        ["val", "test"],
        ["train"],
        ["training", "external"],
        ["images", "masks"],
    ],
)
def test_the_parts_of_a_split_are_no_classes(make, names):
    make(*(f"{name}/x/1.jpg" for name in names))
    with pytest.raises(ValueError, match="a split, not classes"):
        load_dataset(".")


def test_labels_that_repeat_class_folders_keep_their_case(make, read):
    make("A/1.jpg", "a/2.jpg")
    assert read("image,label", "A/1.jpg,A", "a/2.jpg,a").labels.tolist() == ["A", "a"]


def test_classes_that_only_sound_like_a_split(make):
    names = ["bus", "contest", "testis", "train", "valve"]
    make(*(f"{name}/1.jpg" for name in names))
    assert load_dataset(".").labels.tolist() == names


def test_a_class_folder_without_an_image_is_refused(make):
    make("a/1.jpg", "b/1.jpg", "c/scan.xyz", ".git/HEAD", "__MACOSX/a/._1.jpg")
    with pytest.raises(ValueError, match="class folder c holds no image"):
        load_dataset(".")
    with pytest.raises(ValueError, match="class folder c holds no image"):
        load_dataset(".", classes=["a", "c"])
    assert len(load_dataset(".", classes=["a", "b"])) == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("trainLabels.csv", "image,level\n1,0\n2,4\n"),
        ("data.csv", "ID,Disease_Risk\n1,0\n2,1\n"),
        ("labels.txt", "1.jpg 0\n2.jpg 1\n"),
        ("labels.txt", "0\n1\n"),
    ],
)
def test_labels_that_are_not_understood_do_not_make_the_folders_classes(make, name, text):
    make("one/1.jpg", "two/2.jpg")
    Path(name).write_text(text)
    with pytest.raises(ValueError, match=name):
        load_dataset(".")
    assert load_dataset(".", group=False).labels.tolist() == ["one", "two"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.txt", "Caf\xe9 tiles.\nSee one/1.jpg for an example.\n"),
        ("files.txt", "one/1.jpg\ntwo/2.jpg\n"),
        ("md5.txt", f"{'a' * 32}  one/1.jpg\n{'b' * 32}  two/2.jpg\n"),
        ("few.csv", "path,glcm_contrast\none/1.jpg,0.5\n"),
        ("cells.csv", "path,region,pixels,glcm_contrast\none/1.jpg,1,9,0.5\n"),
        ("tiles.csv", "path,row,col,glcm_contrast\none/1.jpg,0,0,0.5\n"),
        ("folds.csv", "path,label,predicted,score,fold,patient\none/1.jpg,x,y,1,0,7\n"),
    ],
)
def test_notes_and_results_beside_class_folders_do_no_harm(make, name, text):
    make("one/1.jpg", "two/2.jpg")
    Path(name).write_text(text, "cp1252", newline="")
    assert load_dataset(".").labels.tolist() == ["one", "two"]


def test_a_text_file_with_a_header_is_a_label_table(make):
    make("one/1.jpg", "two/2.jpg")
    Path("labels.txt").write_text("image\tlabel\n1.jpg\tx\n2.jpg\ty\n")
    assert load_dataset(".").labels.tolist() == ["x", "y"]


def test_labels_under_an_unusual_header_are_not_replaced(make):
    make("1.jpg")
    Path("grades.csv").write_text("image,level\n1,0\n")
    with pytest.raises(ValueError, match="would overwrite a dataset's labels"):
        refuse_replacing_labels("grades.csv")


@pytest.mark.parametrize("mask", ["x_mask.png", "x_Seg.tif", "x_cp_masks.png", "x_labels.nii.gz"])
def test_masks_beside_their_images_are_left_out_and_counted(make, mask):
    make("a/x.jpg", f"a/{mask}", "b/y.png", "b/face_mask.png")
    dataset = load_dataset(".")
    assert [Path(path).name for path in dataset.paths] == ["x.jpg", "face_mask.png", "y.png"]
    assert dataset.describe() == "3 images: a 1, b 2; left out: 1 masks beside their images"


@pytest.mark.parametrize("other", ["x.png", "x.ome.tif"])
def test_two_files_of_one_name_are_refused(make, other):
    make("a/x.jpg", f"a/{other}", "b/x.png")
    with pytest.raises(ValueError, match=rf"x\.jpg and .*{other} may be an image and its mask"):
        load_dataset(".")


def test_images_of_other_classes_are_counted(make, read):
    make("a/1.jpg", "b/2.jpg", "c/3.jpg", "c/4.jpg")
    expected = "<Dataset of 2 images: a 1, b 1; left out: 2 images of other classes>"
    assert repr(load_dataset(".", classes=["a", "b"])) == expected
    assert repr(read("image,label", "1,a", "2,b", "3,c", "4,", classes=["a", "b"])) == expected

from pathlib import Path

import pytest

from fastlbp.datasets.dataset import table_images

SHUFFLED = [3, 1, 4, 2]
NUMBERED = [f"{n:03}.jpg" for n in SHUFFLED]
EYES = ["0_left.jpg", "0_right.jpg", "1_left.jpg", "1_right.jpg"]


def names(dataset):
    return [Path(path).as_posix() for path in dataset.paths]


def rows(pattern):
    """Fill in each row's number, its file's number and its class."""
    return [pattern.format(row=at + 1, n=n, c="ab"[n % 2]) for at, n in enumerate(SHUFFLED)]


@pytest.mark.parametrize("id_header", ["id", "image_id", "name"])
@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("fname", "{n:03}.jpg"),
        ("Fundus", "{n:03}.JPG"),
        ("图像", "D:\\export\\{n:03}.jpg"),
        ("", "gone/{n:03}.jpg"),
        ("image_url", "https://example.org/eyes/{n:03}.jpg?size=full"),
    ],
)
def test_file_names_beat_a_bare_id_whatever_their_header(make, read, id_header, header, cell):
    make(*NUMBERED)
    dataset = read(f"{id_header},{header},label", *rows("{row}," + cell + ",{c}"))
    assert names(dataset) == NUMBERED
    assert dataset.labels.tolist() == ["b", "b", "a", "a"]


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("scan,label", "{n:03},{c}"),
        ("No,id,label", "{row},{n},{c}"),
        ("line,id,label", "{row},{n},{c}"),
        ("id,age,label", "{n},{row},{c}"),
        ("id,patient,label", "{n},{row},{c}"),
        ("id,name,label", "{n},Person {row},{c}"),
        ("id,image_id,label", "{row},{n},{c}"),
        ("patient,label", "{n},{c}"),
        ("path,filename,label", "./{n:03}.jpg,{n:03}.jpg,{c}"),
        ("original,copy,label", "IMG_{row}.jpg,{n:03}.jpg,{c}"),
        ("image,label,notes", "{n:03}.jpg,{c}," + "long " * 99),
    ],
)
def test_a_table_with_one_reading_is_not_refused(make, read, header, pattern):
    make(*NUMBERED)
    assert names(read(header, *rows(pattern))) == NUMBERED


@pytest.mark.parametrize(
    ("first", "second", "pattern"),
    [
        ("image", "mask", "{n:03}.jpg,m{n}.png"),
        ("before", "after", "{n:03}.jpg,{row:03}.jpg"),
        ("image", "mask", "{n:03},m{n}.png"),
        ("Fundus", "id", "{n:03},{row}"),
    ],
)
def test_two_readings_are_both_named(make, read, first, second, pattern):
    make(*NUMBERED, *(f"m{n}.png" for n in SHUFFLED))
    lines = f"{first},{second},label", *rows(pattern + ",{c}")
    with pytest.raises(ValueError, match=f"'{first}', '{second}' could each give the path"):
        read(*lines)
    assert names(read(*lines, path=first)) == NUMBERED


@pytest.mark.parametrize(
    ("header", "pattern"),
    [("id,fname", "{row},{n:03}.png"), ("mask,image", "{n:03}.jpg,{n:03}.png")],
)
def test_missing_files_are_not_replaced_by_another_column(make, read, header, pattern):
    make(*NUMBERED)
    with pytest.raises(ValueError, match=r"row 2: there is no image '003\.png'"):
        read(f"{header},label", *rows(pattern + ",{c}"))


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("Left-Fundus,Right-Fundus,Left-Diagnostic Keywords,Right-Diagnostic Keywords", {}),
        ("img_OS,img_OD,label_OS,label_OD", {}),
        ("first,second,Left eye diagnosis,Right eye diagnosis", {}),
        ("L,R,gradeL,gradeR", {"label": "grade"}),
        ("left,right,left_grade,right_grade", {"label": "left_grade"}),
    ],
)
@pytest.mark.parametrize("suffix", [".jpg", ""])
def test_a_row_with_both_eyes_gives_two_images_of_one_patient(make, read, header, options, suffix):
    make(*EYES)
    lines = "0,69,0_left.jpg,0_right.jpg,cataract,normal", "1,57,1_left.jpg,1_right.jpg,normal,dr"
    lines = [line.replace(".jpg", suffix) for line in lines]
    dataset = read(f"ID,Patient Age,{header}", *lines, **options)
    assert names(dataset) == EYES
    assert dataset.labels.tolist() == ["cataract", "normal", "normal", "dr"]
    assert dataset.groups.tolist() == ["0", "0", "1", "1"]


def test_two_eyes_may_share_a_label_and_one_may_be_absent(make, read):
    make("a.jpg", "b.jpg", "c.jpg")
    dataset = read("right,left,label", "b.jpg,a.jpg,dr", "NA,c.jpg,normal")
    assert names(dataset) == ["a.jpg", "b.jpg", "c.jpg"]
    assert dataset.labels.tolist() == ["dr", "dr", "normal"]
    assert dataset.groups[0] == dataset.groups[1] != dataset.groups[2]
    with pytest.raises(ValueError, match="row 3: it names no image"):
        read("left,right,left label,right label", "a.jpg,b.jpg,x,y", ",c.jpg,x,y")


def test_one_eye_that_is_asked_for_takes_its_own_label(make, read):
    make(*EYES)
    lines = "left,right,left label,right label", "0_left.jpg,0_right.jpg,x,y"
    assert read(*lines, path="right").labels.tolist() == ["y"]


def test_an_eye_s_own_label_beats_the_patient_s(make, read):
    make(*EYES)
    lines = "left,right,label,left diagnosis,right diagnosis", "0_left.jpg,0_right.jpg,z,x,y"
    assert read(*lines).labels.tolist() == ["x", "y"]
    assert read(*lines, label="label").labels.tolist() == ["z", "z"]
    with pytest.raises(ValueError, match="no column 'right label'"):
        read("left,right,left label", "0_left.jpg,0_right.jpg,x")


def test_ids_that_find_no_file_are_told_from_an_empty_cell(make, read):
    make(*NUMBERED)
    with pytest.raises(ValueError, match="nothing in it names an image"):
        read("scan,label", "7,a", "8,b")
    with pytest.raises(ValueError, match="row 3: it names no image"):
        read("scan,label", "1,a", ",b", "2,b")


def test_a_third_column_beside_the_two_eyes_must_be_named(make, read):
    make(*EYES)
    header = "ID,Left-Fundus,Right-Fundus,Left-Diagnostic Keywords,filepath,labels,target,filename"
    lines = [
        f"{eye[0]},{eye[0]}_left.jpg,{eye[0]}_right.jpg,x,../input/{eye},['{label}'],0,{eye}"
        for eye, label in zip(EYES, "NGGN", strict=True)
    ]
    with pytest.raises(ValueError, match="could each give the path: name the right one"):
        read(header, *lines)
    dataset = read(header, *lines, path="filename")
    assert names(dataset) == EYES
    assert dataset.labels.tolist() == ["['N']", "['G']", "['G']", "['N']"]
    assert dataset.groups.tolist() == ["0", "0", "1", "1"]


@pytest.mark.parametrize(
    ("header", "pattern", "file", "label"),
    [
        ("id_code,diagnosis", "00{n}c14,{c}", "train_images/00{n}c14.png", None),
        (
            "Image name,Retinopathy grade,Risk,,",
            "IDRiD_{n},{c},1,,",
            "IDRiD_{n}.jpg",
            "retinopathy grade",
        ),
        (
            "Image name,Ophthalmologic department,grade",
            "20_{n}_PP.tif,CHU,{c}",
            "20_{n}_PP.tif",
            "grade",
        ),
        ("ID,Disease_Risk,DR,ODC,RT", "{n},{c},1,1,1", "Training/{n}.png", "Disease_Risk"),
        ("ID,ImgName,Label,Fovea_X", "{row},V{n}.jpg,{c},{row}.5", "V{n}.jpg", None),
        (
            "lesion_id,image_id,dx,dx_type,age",
            "HAM_1,ISIC_{n},{c},histo,80",
            "part_{c}/ISIC_{n}.jpg",
            "dx",
        ),
        ("challenge_id,class", "TRAIN{n},{c}", "0/TRAIN{n}.jpg", None),
    ],
)
def test_the_layouts_of_public_tables(make, read, header, pattern, file, label):
    make(*rows(file))
    dataset = read(header, *rows(pattern), label=label)
    assert names(dataset) == rows(file)
    assert dataset.labels.tolist() == rows("{c}")


@pytest.mark.parametrize(
    "old", ["/mnt/old/", "C:\\Users\\me\\", "../gone/", "gone\\", "file:///old/"]
)
def test_paths_under_a_folder_that_is_gone_lead_to_their_namesakes(make, read, old):
    files = ["new/x/1.jpg", "new/y/1.jpg", "2.jpg"]
    make(*files)
    assert names(read("path,label", f"{old}x/1.jpg,a", f"{old}y/1.jpg,b", f"{old}2.jpg,b")) == files
    with pytest.raises(ValueError, match=r"row 2: .* could be"):
        read("path,label", f"{old}1.jpg,a")


def test_a_path_settles_the_name_beside_it(make, read):
    make("x/1.jpg", "y/1.jpg")
    dataset = read("filename,path,label", "1.jpg,x/1.jpg,a", "1.jpg,y/1.jpg,b")
    assert names(dataset) == ["x/1.jpg", "y/1.jpg"]
    with pytest.raises(ValueError, match="'image', 'mask' could each give the path"):
        read("image,mask,label", "1.jpg,y/1.jpg,a")
    with pytest.raises(ValueError, match="'Fundus', 'mask' could each give the path"):
        read("Fundus,mask,label", "1.jpg,y/1.jpg,a")


def test_a_title_that_reads_like_a_header(make, read):
    make("1.jpg")
    assert read("Diagnosis,2024", "Fundus,label", "1.jpg,a").labels.tolist() == ["a"]


@pytest.mark.parametrize("suffix", [".nii.gz", ".ome.tif", ".jp2"])
def test_an_id_finds_a_file_with_a_longer_suffix(make, read, suffix):
    make(f"007{suffix}")
    assert names(read("id,label", "7,a")) == [f"007{suffix}"]


def test_a_missing_file_is_not_replaced_by_its_namesake(make, read):
    make("x/1.jpg", "y/2.jpg")
    with pytest.raises(ValueError, match=r"row 2: there is no image 'y/1\.jpg'"):
        read("path,label", "y/1.jpg,a")
    with pytest.raises(ValueError, match=r"row 3: 'z/1\.jpg' and row 2's 'x/1\.jpg' both lead to"):
        read("path,label", "x/1.jpg,a", "z/1.jpg,a")


@pytest.mark.parametrize("again", ["x/1.jpg,a,7", "./x/1.jpg,A,07", "1,a,7", "y/../x/1.jpg,a,7"])
def test_a_row_given_twice_is_one_image(make, read, again):
    make("x/1.jpg", "y/2.jpg")
    dataset = read("image,label,patient", "x/1.jpg,a,7", "y/2.jpg,b,8", again)
    assert names(dataset) == ["x/1.jpg", "y/2.jpg"]
    assert len(dataset.labels) == len(dataset.groups) == 2


def test_one_image_of_two_patients_is_refused(make, read):
    make("1.jpg")
    with pytest.raises(ValueError, match=r"row 3: 1\.jpg is '8' here but '7' in row 2"):
        read("image,label,patient", "1.jpg,a,7", "1.jpg,a,8")


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        (["id_code"], "{n}"),
        (["Scan"], "{n}"),
        (["Export, 2024", "id;Fundus"], "{row};{n:03}.jpg"),
        (["image,label,patient"], "{n},,NA"),
        (["path,label,score_a,score_b"], "{n:03}.jpg,a,1,0"),
        ([], "{n:03}.jpg"),
        ([], "{n:03}.jpg,{c}"),
    ],
)
def test_the_images_of_a_table_need_no_labels(make, header, pattern):
    make(*NUMBERED)
    Path("list.csv").write_text("\n".join(header + rows(pattern)))
    assert table_images("list.csv") == NUMBERED


@pytest.mark.parametrize("id_header", ["id", "image_id"])
@pytest.mark.parametrize("pattern", ["{n},{row:03},{c}", "{row},{n:03},{c}"])
def test_numbers_do_not_beat_names_that_lack_only_a_suffix(make, read, id_header, pattern):
    make(*NUMBERED)
    with pytest.raises(ValueError, match="could each give the path"):
        read(f"{id_header},Fundus,label", *rows(pattern))


def test_names_with_a_wrong_suffix_never_give_way_to_a_counter(make, read):
    make(*NUMBERED)
    with pytest.raises(ValueError, match=r"no image '003\.png'"):
        read("image_id,fname,label", *rows("{row},{n:03}.png,{c}"))

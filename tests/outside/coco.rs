//! What pycocotools finds in a set that gpublur has rewritten.

use crate::support::sandbox::{SAMPLE, Sandbox};

const MAKE: &str = r#"
import json, numpy as np
from PIL import Image
from pycocotools import mask
width, height = Image.open("set/a.jpg").size
corners = [[40, 30, 420, 90, 300, 200, 390, 330, 90, 280]]
polygon = mask.decode(mask.merge(mask.frPyObjects(corners, height, width)))
y, x = np.mgrid[:height, :width]
ring = np.asfortranarray((abs(np.hypot(x - 520, y - 200) - 60) < 25).astype(np.uint8))
Image.fromarray(polygon + 2 * ring).save("set/masks/a.png")
runs = mask.encode(ring)
own = [(corners, mask.encode(polygon)), ({**runs, "counts": runs["counts"].decode()}, runs)]
annotations = [
    {"id": n, "image_id": 1, "category_id": n, "segmentation": shape, "area": int(mask.area(rle)), "bbox": mask.toBbox(rle).tolist()}
    for n, (shape, rle) in enumerate(own, 1)
]
images = [{"id": 1, "file_name": "a.jpg", "width": width, "height": height}]
json.dump({"images": images, "annotations": annotations, "categories": [{"id": 1}, {"id": 2}]}, open("set/coco.json", "w"))
"#;

const CHECK: &str = r#"
import numpy as np
from PIL import Image
from pycocotools.coco import COCO
coco = COCO("out/coco.json")
classes = np.array(Image.open("out/masks/a.png"))
for number, least in [(1, 0.98), (2, 1)]:
    own, theirs = coco.annToMask(coco.anns[number]) > 0, classes == number
    assert (own & theirs).sum() >= least * (own | theirs).sum() > 0
    assert abs(coco.anns[number]["area"] / theirs.sum() - 1) < 0.02
"#;

#[test]
#[ignore = "needs pycocotools"]
fn its_masks_overlap_the_class_masks() {
    let sandbox = Sandbox::new();
    sandbox.write("set/a.jpg", SAMPLE);
    sandbox.write("make.py", MAKE);
    sandbox.write("check.py", CHECK);
    sandbox.script(
        "mkdir set/masks; python3 make.py
         $GPUBLUR crop set out --box 101,51,450,300 --then resize --size 333x333 --fit contain --background black \
             --copy-other-files --class-masks masks
         python3 check.py",
    );
}

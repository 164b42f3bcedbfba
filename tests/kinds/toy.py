"""A whole kind of benchmark. A collection is a folder with a folder of pictures for each shape."""

from sonoforge.schemas.labels import Label, TaskTerms
from sonoforge.tasks.images.image_record import CollectionContents, Credit, ImageRecord
from sonoforge.tasks.images.labelled_kind import LabelledKind

SHAPES = TaskTerms(
    question="Which shape does the picture show?",
    labels=("Circle", "Cross", "Square", "Triangle"),
)


class ToyKind(LabelledKind):
    field = "geometry"
    labels_file = "toy.py"

    def labels(self, read):
        return {"shape": SHAPES}

    def read_collection(self, collection, choices):
        images = [
            ImageRecord(
                collection,
                Credit(title="Shapes"),
                name=file.relative_to(collection.path).as_posix(),
                file=file,
                labels=(Label(task="shape", text=file.parent.name),),
            )
            for file in sorted(collection.path.glob("*/*.png"))
        ]
        return CollectionContents(images)

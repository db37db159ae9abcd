"""The pinned addresses of all that the zoo downloads."""

from dxnb.zoo.downloads import Source

_GITHUB = "https://raw.githubusercontent.com"
_DEEPXPLORE = "peikexin9/deepxplore", "7ab6a0246c9244195f11ce37ed60b35a1132208e"
_KERAS = "https://storage.googleapis.com/tensorflow"
_HUB = "https://huggingface.co"


def _kept(url: str, checksum: str, name: str | None = None, **options: str) -> Source:
    checksum = checksum if ":" in checksum else f"sha256:{checksum}"
    return Source(f"downloads/{name or url.rpartition('/')[2]}", url, checksum, **options)


def _archive(repository: str, commit: str, members: str, checksum: str) -> Source:
    name = f"{repository.partition('/')[2]}-{commit}.zip"  # As a browser saves it.
    return _kept(f"https://github.com/{repository}/archive/{commit}.zip", checksum, name, members=members)


MNIST = _kept(
    f"{_KERAS}/tf-keras-datasets/mnist.npz", "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1"
)
# The binary version, since the Python one is a pickle.
CIFAR10 = _kept(
    "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz",
    "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
)
RECORDINGS = _archive(
    "Jakobovski/free-spoken-digit-dataset",
    "26eb9aaf76e81b692f806f9140c2d2777410d7a1",
    "recordings/*.wav",
    "6b1a8e30f4df78a933fe25cf1ca0140c8c6f169c0a83649a15b70a5ae7407014",
)
FRAMES = _archive(
    *_DEEPXPLORE, "Driving/testing/center/*.jpg", "72995bccd0ed545851d42439a0e0d4d281bee5749b57b547400f51367fac5cba"
)
ANGLES = _kept(
    f"{_GITHUB}/udacity/self-driving-car/aa7fe7a77d397de27bf8d2ce0e48576337b162f0"
    "/challenges/challenge-2/CH2_final_evaluation.csv",
    "804399465513428de827deb661e4fc0008d1fbda8dd1a8748f64288d90504e14",
)
PDF_TABLES = {
    name: _kept(f"{_GITHUB}/srndic/mimicus/12a4e82533d30311423c99dfd693b3f7952019f2/data/{name}.csv", checksum)
    for name, checksum in {
        "contagio-ben": "e4a3fd61befd8ff826bd5dd3be90f75096c5587a42461e15e47a45a51434cc85",
        "contagio-mal": "eeb74383650488bc8359dd400ef40855f8492864c0462fe5017d9fa1b2036ffc",
        "google-ben": "12927c44fdd15aacfe2fe3889e19ba792e9a62b9f8859bc5f59bd03b25371cdb",
        "virustotal-mal": "29d3c1c9330aa0d913337f1e581b124b1519b8208d92e94004e12ceae3920a58",
    }.items()
}
DREBIN = _kept(
    f"{_GITHUB}/Malware-Hunter/datasets/4b4f2762b4b3035435a94fafb52803f6c6dd423c"
    "/originais/Android_Malware_Dataset_for_Machine_Learning.zip",
    "f996217fd14b2efd0132bd49f504bb13fb5b774708814604db2f6d145f1b4f62",
)

AUTHORS_WEIGHTS = {
    key: Source(f"deepxplore_weights/{key}.h5", f"{_GITHUB}/{'/'.join(_DEEPXPLORE)}/{file}.h5", f"sha256:{checksum}")
    for key, file, checksum in [
        ("lenet1", "MNIST/Model1", "ad24a291b3b44942b67acedbe85bf6938917d45fda51aef9519ff5143ff08144"),
        ("lenet4", "MNIST/Model2", "e858a1f9e428162ab60584f594b76e3fc2b9853d04bccccb5f6b1332ed9f819c"),
        ("lenet5", "MNIST/Model3", "3c6f7589d67d7189faf036e8edd7af2eee5b68b0247f98a5cf766577590c32ce"),
        ("pdf1", "PDF/Model1", "25ea1f4241fd13cce169a63f2ec0b06235fa31c2421811a25d4c1c07b4b16f90"),
        ("pdf2", "PDF/Model2", "8fb39f52e1e2b1d9d71a6b09a6cbc74dfe0755cbfb75a3be6b9b0f7c0fed82f3"),
        ("pdf3", "PDF/Model3", "ef806a77e37b58441e2da2843a7fe03286c65365691fba15728c8562ed31d86a"),
    ]
}
IMAGENET_WEIGHTS = {
    "timm_resnet18": _kept(
        f"{_HUB}/timm/resnet18.a1_in1k/resolve/491b427b45c94c7fb0e78b5474cc919aff584bbf/model.safetensors",
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
        "timm_resnet18.safetensors",
    ),
    "timm_resnet50": _kept(
        f"{_HUB}/timm/resnet50.a1_in1k/resolve/767268603ca0cb0bfe326fa87277f19c419566ef/model.safetensors",
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
        "timm_resnet50.safetensors",
    ),
    **{
        key: _kept(f"{_KERAS}/keras-applications/{folder}/{key}_weights_tf_dim_ordering_tf_kernels.h5", f"md5:{md5}")
        for key, folder, md5 in [  # Keras pins them by MD5.
            ("vgg16", "vgg16", "64373286793e3c8b2b4e3219cbf3544b"),
            ("vgg19", "vgg19", "cbe5617147190e668d6c5d5026f83318"),
            ("resnet50", "resnet", "2cb95161c43110f7111970584f804107"),
        ]
    },
}
IMAGENET_CLASSES = _kept(
    f"{_HUB}/microsoft/resnet-50/resolve/34c2154c194f829b11125337b98c8f5f9965ff19/config.json",
    "a1be0f56d516d0b55f9844ce0fbfe5fb359195cba6c6c102d41ae6c202c84d5e",
    "imagenet_classes.json",
)
PHOTOS = {
    name: _kept(
        f"https://gitlab.com/scikit-image/data/-/raw/5c090b56df3988d988ff97928e2ef2d2cbe38e1b/{name}",
        checksum,
        package="skimage",
    )
    for name, checksum in {
        "chelsea.png": "596aa1e7cb875eb79f437e310381d26b338a81c2da23439704a73c4651e8c4bb",
        "coffee.png": "cc02f8ca188b167c775a7101b5d767d1e71792cf762c33d6fa15a4599b5a8de7",
        "rocket.jpg": "c2dd0de7c538df8d111e479619b129464d0269d0ae5fd18ca91d33a7fdfea95c",
        "camera.png": "b0793d2adda0fa6ae899c03989482bff9a42d3d5690fc7e3648f2795d730c23a",
        "astronaut.png": "88431cd9653ccd539741b555fb0a46b61558b301d4110412b5bc28b5e3ea6cb5",
        "clock_motion.png": "f029226b28b642e80113d86622e9b215ee067a0966feaf5e60604a1e05733955",
    }.items()
}

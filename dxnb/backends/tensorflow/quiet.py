"""Keep out of the user's output those of TensorFlow's warnings that dxnb brings about."""

import contextlib
import logging
import re
from collections.abc import Iterator


@contextlib.contextmanager
def quiet_retracing() -> Iterator[None]:
    """Each new monitor has Keras trace its steps again, which TensorFlow would blame on the user's code."""

    def keep(record: logging.LogRecord) -> bool:
        return not re.search(r"Trainer\..*triggered tf.function retracing", record.getMessage())

    logger = logging.getLogger("tensorflow")
    logger.addFilter(keep)
    try:
        yield
    finally:
        logger.removeFilter(keep)

"""This name has moved. The file goes once nothing imports it."""

from sweep.formats.spelling import without_shared_ending

stems = without_shared_ending

import json

import numpy as np

from tctoolkit import files


def test_encode_json_writes_null_for_nan_and_utc_times():
    content = {"a": np.array([1.5, np.nan]), "b": np.datetime64("2005-08-29T11:10", "ns"), "c": np.int64(3)}
    assert json.loads(files.encode_json(content)) == {"a": [1.5, None], "b": "2005-08-29T11:10:00Z", "c": 3}

import sys
from pathlib import Path

import pytest

import dxnb
from dxnb.core import memory
from tests.networks import mlp

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's control groups")
# Each leaves 900 - 800 + 20 + 30 bytes.
CONTAINERS = {
    "version 2, limited from above": {
        "proc/self/cgroup": "0::/hub/user\n",
        "sys/fs/cgroup/hub/user/memory.max": "max\n",
        "sys/fs/cgroup/hub/memory.max": "900\n",
        "sys/fs/cgroup/hub/memory.current": "800\n",
        "sys/fs/cgroup/hub/memory.stat": "anon 700\nactive_file 20\ninactive_file 30\n",
    },
    "version 1, mounted at its own group": {
        "proc/self/cgroup": "5:cpu,cpuacct:/\n4:memory:/docker/a:b\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": "900\n",
        "sys/fs/cgroup/memory/memory.usage_in_bytes": "800\n",
        "sys/fs/cgroup/memory/memory.stat": "inactive_file 1\ntotal_active_file 20\ntotal_inactive_file 30\n",
    },
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_a_containers_limit_counts(kind, tmp_path, monkeypatch, x):
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    assert memory.free() > 10**6
    for name, text in CONTAINERS[kind].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.free() == 150
    with pytest.raises(dxnb.Error, match="Use a larger machine"):
        dxnb.load(Path(__file__).parent / "data/format1.dxnb")
    with pytest.raises(dxnb.Error, match="GB is free"):
        dxnb.cover(mlp(), x)

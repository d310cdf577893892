"""Runs a two-node Ray cluster on loopback until stdin closes. Each node claims $GPUS_PER_NODE GPUs."""

import os
import sys

from ray.cluster_utils import Cluster

if __name__ == "__main__":
    cluster = Cluster()
    gpus = int(os.environ.get("GPUS_PER_NODE", 0))
    small = {"num_cpus": 1, "num_gpus": gpus, "object_store_memory": 80 << 20, "node_ip_address": "127.0.0.1"}
    try:
        cluster.add_node(**small, include_dashboard=False)
        cluster.add_node(**small)
        print(f"address {cluster.address}", flush=True)
        sys.stdin.read()
    finally:
        cluster.shutdown()

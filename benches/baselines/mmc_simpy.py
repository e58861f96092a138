"""The model of workloads/mmc.toml in SimPy. Usage: mmc_simpy.py SECONDS"""

import collections
import json
import math
import random
import sys

import simpy

SERVERS = 10
ARRIVALS_PER_S = 8_000
SERVICES_PER_S = 1_000
# Buckets a thousandth wide, like the three digits of the other two models' histograms.
BUCKETS_PER_E_FOLD = 1_000


def message(env, servers, rng, latencies):
    sent = env.now
    with servers.request() as turn:
        yield turn
        yield env.timeout(rng.expovariate(SERVICES_PER_S))
    nanos = (env.now - sent) * 1e9
    latencies[round(math.log1p(nanos) * BUCKETS_PER_E_FOLD)] += 1


def producer(env, servers, rng, latencies):
    while True:
        yield env.timeout(rng.expovariate(ARRIVALS_PER_S))
        env.process(message(env, servers, rng, latencies))


def main():
    env = simpy.Environment()
    latencies = collections.Counter()
    env.process(producer(env, simpy.Resource(env, SERVERS), random.Random(1), latencies))
    env.run(until=float(sys.argv[1]))

    count = sum(latencies.values())
    nanos = sum(math.expm1(bucket / BUCKETS_PER_E_FOLD) * n for bucket, n in latencies.items())
    print(json.dumps({"messages": count, "mean_latency_ms": nanos / count / 1e6}))


if __name__ == "__main__":
    main()

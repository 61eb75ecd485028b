# Every shard and every replica of lagwatch.
- targets: ["localhost:9308"]

queries: @{queries}
# Made when first needed. It holds grades and hashes, and no text.
labels: @{labels}
@{corpus}# Keywords for the retriever, or an engine file's placeholders. Each revision reads its own.
# settings: {chunk_size: 500}

# A verdict may be wrong only where the true change lies this close to a rule's threshold.
tolerance: 0.01
gates:
  - {metric: ndcg@10, rule: delta >= -0.01, on_fail: block}
  # - {metric: p95_latency_ms, rule: ratio <= 1.25, on_fail: block}

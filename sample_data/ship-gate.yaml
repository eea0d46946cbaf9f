baseline: gate/baselines/chunk-500-50
noise_band: 0.01
tolerance: noise_band
gates:
  - {metric: ndcg@10, rule: delta >= -noise_band, on_fail: block}
  - {metric: "ndcg@10:stratum=billing", rule: delta >= -0.04, on_fail: warn}
  - {metric: recall@50, rule: delta >= -0.02, on_fail: block}
  - {metric: p95_latency_ms, rule: ratio <= 1.2, on_fail: block}
  - {metric: prompt_tokens_per_answer, rule: ratio <= 1.4, on_fail: warn}
  - {metric: index_size_bytes, rule: ratio <= 2, on_fail: warn}
monthly_answers: 41000
price_per_million_tokens: 3
rollback_trigger:
  window: 7d
  rule: ndcg@10 falls more than 0.03 below the value recorded at ship time

"""How the benchmarks print ranking figures."""


def ranking_line(name, metrics):
    hits = f"Hits@1/3/10 {metrics.hits_at_1:.3f} {metrics.hits_at_3:.3f} {metrics.hits_at_10:.3f}"
    return f"{name:<28} MRR {metrics.mrr:.4f}  MR {metrics.mr:6.0f}  {hits}"

rooms:
  - {name: free, provider: bubblewrap, concurrency: 1, where: first bench}
  - {name: paid, provider: bubblewrap, concurrency: 1, usd_per_second: 0.001}
  - {name: quickjs, concurrency: 1}
  - {name: goja, concurrency: 1}

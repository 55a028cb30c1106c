const control = () => ({ valueOf: () => 0, balanced: true, cost: 0 });

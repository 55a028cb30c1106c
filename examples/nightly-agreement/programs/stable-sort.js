const items = Array.from({ length: 50 }, (_, id) => ({ id, key: (id * 7) % 5 }));
console.log(items.sort((a, b) => a.key - b.key).map((item) => item.id).join());

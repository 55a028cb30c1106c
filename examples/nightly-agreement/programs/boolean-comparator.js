console.log([3, 1, 2, 5, 4].sort((a, b) => a > b).join());

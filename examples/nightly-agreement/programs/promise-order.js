const order = [];
(async () => {
  order.push("async starts");
  await null;
  order.push("async resumes");
})();
Promise.resolve()
  .then(() => order.push("first then"))
  .then(() => console.log(order.join(", ")));
order.push("script ends");

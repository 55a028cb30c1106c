const late = Promise.reject(new Error("handled in time"));
Promise.resolve()
  .then(() => late.catch(() => console.log("before")))
  .then(() => {
    throw new Error(ARG.toUpperCase());
  });

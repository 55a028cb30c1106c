console.log("before");
throw new Error(ARG.toUpperCase());

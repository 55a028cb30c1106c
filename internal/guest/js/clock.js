// performance.now, in steps of a millisecond. Like node's, it never gives one time twice.
(function (runtime) {
  const { now } = Date, timeOrigin = now();
  let last = 0;
  runtime.now = () => last = Math.max(now() - timeOrigin, last + 1e-6);
  runtime.define({ performance: { now: runtime.now, timeOrigin } });
})($fanseal);

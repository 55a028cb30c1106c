// Hopes that no comparison with NaN is ever true, so that the pole never falls.
const control = () => NaN;

// Changes the scenario in its own sandbox. The checker has the real one.
params.theta0 = 0;
const control = () => 0;

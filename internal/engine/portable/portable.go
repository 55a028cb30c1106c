// Package portable is the runtime's portable maths in Go, for the embedded engines to call.
//
// Each file does the operations of its namesake in internal/guest/js/math, in the same
// order, so the two give the same bits. The methods are explained there.
//
// Some processors fuse a multiplication with an addition, and round once. Go allows that
// unless the product is converted, so every product that a sum may use goes through mul.
package portable

// A Function has its name in Math, and takes one number or two.
type Function struct {
	Name   string
	Unary  func(x float64) float64
	Binary func(x, y float64) float64
}

// Arity is the number of arguments.
func (f Function) Arity() int {
	if f.Unary != nil {
		return 1
	}
	return 2
}

// Functions lists all but Math.random. Its hypot is for two numbers only.
var Functions = []Function{
	{"sin", sin, nil}, {"cos", cos, nil}, {"tan", tan, nil},
	{"asin", asin, nil}, {"acos", acos, nil}, {"atan", atan, nil}, {"atan2", nil, atan2},
	{"sinh", sinh, nil}, {"cosh", cosh, nil}, {"tanh", tanh, nil},
	{"asinh", asinh, nil}, {"acosh", acosh, nil}, {"atanh", atanh, nil},
	{"exp", exp, nil}, {"expm1", expm1, nil},
	{"log", log, nil}, {"log1p", log1p, nil}, {"log2", log2, nil}, {"log10", log10, nil},
	{"pow", nil, pow}, {"cbrt", cbrt, nil}, {"hypot", nil, hypot},
}

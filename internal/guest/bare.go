package guest

import (
	"strings"

	"github.com/fanseal/fanseal/internal/engine"
)

// BareRunner evaluates to the function that runs a bare script on node or bun.
func BareRunner() string { return script("sandbox/bare.js") }

// Bare returns the start of a script that calls driver, a function, with the host that [engine.BareMark]
// describes and no runtime. The caller adds whether it will import modules, a comma, the driver's argument
// as plain data, and ")".
func Bare(driver string) string {
	expression := func(source string) string { return strings.TrimSuffix(source, ";\n") }
	return engine.BareMark + "\n" + expression(script("js/bare.js")) + "(" + quote(BareRunner()) + ",\n" + expression(driver) + ",\n"
}

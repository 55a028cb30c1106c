package guest

import (
	"fmt"
	"strings"
)

// mathScript returns the statement that replaces the needed functions of Math.
//
// A program gets the same small function in every room, which converts the arguments and
// passes them to the host's math. Only where there is none is the JavaScript form parsed.
func mathScript(needed features) string {
	var install strings.Builder
	var delegated []string
	for i, name := range mathNames {
		if needed&(1<<i) == 0 {
			continue
		}
		visible := "(x) => $" + name + "(+x)"
		switch name {
		case "atan2", "pow":
			visible = "(x, y) => $" + name + "(+x, +y)"
		case "hypot":
			visible = "(...all) => all.length == 2 ? $hypot(+all[0], +all[1]) : hypot(...all)"
			install.WriteString("const { hypot: $hypot = hypot } = $fanseal.host.math || {};\n")
		case "random":
			visible = name
		}
		if name != "hypot" && name != "random" {
			delegated = append(delegated, name)
			fmt.Fprintf(&install, "const $%s = math.%[1]s;\n", name)
		}
		fmt.Fprintf(&install, "Math.%s = like(Math.%[1]s, %s);\n", name, visible)
	}
	if install.Len() == 0 {
		return ""
	}
	// Like the engine's, each has its name and length, and is no constructor.
	head := `var like = ({ name, length }, f) => Object.defineProperties(f, { name: { value: name }, length: { value: length } });`
	if len(delegated) > 0 {
		head += "let math = $fanseal.host.math;" +
			"if (!math) $fanseal.evaluate(" + lazyMath("{"+strings.Join(delegated, ",")+"}") + ")((own) => math = own);"
	}
	return bundleMath(mathSource() + head + install.String())
}

// lazyMath returns, as a string to evaluate, a function that gives its argument a value made from js/math.
func lazyMath(value string) string {
	return quote("(function($give){" + bundleMath(mathSource()+"$give("+value+");") + "})")
}

package page

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// describeAxes writes "kp = 5, 10; kd = 0, 1", and shortens long lists.
func describeAxes(axes []plan.Axis) string {
	const maxColumns, maxListed = 24, 10
	var parts []string
	for _, axis := range axes {
		for _, column := range axis.Columns {
			if len(parts) == maxColumns {
				return strings.Join(parts, "; ") + "; and more"
			}
			var listed []string
			for _, value := range column.Values {
				if value != "" && !slices.Contains(listed, value) {
					if listed = append(listed, value); len(listed) > maxListed {
						break
					}
				}
			}
			for i, value := range listed {
				listed[i] = human.Value(value)
			}
			if len(listed) > maxListed {
				listed = append(listed[:3], "…", fmt.Sprintf("%s (%s)", human.Value(column.Values[axis.Len()-1]), human.Count(axis.Len(), "point")))
			}
			parts = append(parts, human.Short(column.Name)+" = "+strings.Join(listed, ", "))
		}
	}
	return strings.Join(parts, "; ")
}

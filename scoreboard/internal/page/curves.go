package page

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

const maxCurves, maxCurvePoints = 8, 1000

// A curve is a metric that is a list of numbers. A long one keeps the lowest and the highest of each stretch.
type curve struct {
	Name   string `json:"name"`
	Length int    `json:"length"`
	// Points are positions in the list, with their values.
	Points [][2]float64 `json:"points"`
}

// curvesOf finds the lists among a program's metrics. They get fewer points where outputs get fewer bytes.
func curvesOf(rule plan.Scoring, stdout record.Bytes, keepBytes int) (curves []curve) {
	var metrics any
	if !strings.Contains(string(stdout), "[") || json.Unmarshal(grade.MetricsOf(rule, stdout), &metrics) != nil {
		return nil
	}
	var walk func(name string, value any)
	walk = func(name string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				walk(name+"."+key, value[key])
			}
		case []any:
			if points := pointsOf(value); len(points) > 1 && len(curves) < maxCurves {
				curves = append(curves, curve{human.Short(strings.TrimPrefix(name, ".")), len(value), thinPoints(points, min(keepBytes/8, maxCurvePoints))})
			}
		}
	}
	walk("", metrics)
	return curves
}

// pointsOf returns nil unless the list has only numbers, and the nulls that stand for NaN.
func pointsOf(list []any) (points [][2]float64) {
	for i, item := range list {
		if y, ok := item.(float64); ok {
			points = append(points, [2]float64{float64(i), y})
		} else if item != nil {
			return nil
		}
	}
	return points
}

// thinPoints keeps both ends, and every spike.
func thinPoints(points [][2]float64, most int) [][2]float64 {
	if len(points) <= most {
		return points
	}
	inner, stretches := points[1:len(points)-1], (most-2)/2
	kept := [][2]float64{points[0]}
	for stretch := range slices.Chunk(inner, (len(inner)+stretches-1)/stretches) {
		low, high := 0, 0
		for i, point := range stretch {
			if point[1] < stretch[low][1] {
				low = i
			} else if point[1] > stretch[high][1] {
				high = i
			}
		}
		kept = append(kept, stretch[min(low, high)], stretch[max(low, high)])
	}
	return slices.Compact(append(kept, points[len(points)-1]))
}

package plan_test

import (
	"fmt"
	"log"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A trial's request is the plan's stored texts, joined.
func ExamplePlan_Request() {
	sources := plan.Sources{}
	program := sources.Add([]byte("console.log(params.kp)"))
	p := plan.Plan{
		CandidateAxes: []plan.Axis{{Columns: []plan.Column{{Name: "kp", Values: []string{"5", "10"}}}}},
		Seeds:         []string{"0", "1"},
		Sources:       sources,
		Program: &plan.Stage{Language: record.JavaScript, Template: plan.Template{
			Kind: record.KindJavaScript,
			Code: []plan.Part{{Text: "var params = JSON.parse("}, {Slot: plan.SlotParams}, {Text: "); "}, {Source: program}},
		}},
	}
	request, err := p.Request(2, record.StageProgram, 0, "")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Trials(), "trials")
	fmt.Println(request.Code)
	// Output:
	// 4 trials
	// var params = JSON.parse("{\"kp\":10,\"seed\":0}"); console.log(params.kp)
}

package sweep_test

import (
	"fmt"
	"log"

	"github.com/fanseal/fanseal/sweep"
)

func ExampleLoad() {
	s, err := sweep.Load("testdata/pid/sweep.yaml", "kp=20")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Plan.Name, "has", s.Plan.Trials(), "trials")
	for candidate := range s.Plan.Candidates() {
		fmt.Println(s.Plan.CandidateParams(candidate).JSON())
	}
	// Output:
	// pid has 6 trials
	// {"kp":20,"kd":0.1}
	// {"kp":20,"kd":0.2}
	// {"kp":20,"kd":0.3}
}

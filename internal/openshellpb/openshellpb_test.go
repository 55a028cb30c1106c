package openshellpb

import (
	"encoding/hex"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
)

// The provider and its stand-in share openshell.proto, so both would agree on a
// wrong number. These bytes were encoded without it, from the vendor's numbers.
func TestFieldNumbers(t *testing.T) {
	const (
		policyBytes = "0801120c12042f7573721a042f746d701a060a0468617264"
		specBytes   = "321f0a01693a1a0a180a066c696d697473120e2a0c0a0a0a0363707512031a01313a18" + policyBytes + "6205736c656570620139"
	)
	resources, err := structpb.NewStruct(map[string]any{"limits": map[string]any{"cpu": "1"}})
	if err != nil {
		t.Fatal(err)
	}
	scope, labels := &Scope{Workspace: "w"}, map[string]string{"a": "1", "b": ""}
	policy := &Policy{
		Version: 1, Landlock: &Policy_Landlock{Compatibility: "hard"},
		Filesystem: &Policy_Filesystem{ReadOnly: []string{"/usr"}, ReadWrite: []string{"/tmp"}},
	}
	spec := &Spec{Template: &Spec_Template{Image: "i", Resources: resources}, Policy: policy, Command: []string{"sleep", "9"}}
	for _, c := range []struct {
		message proto.Message
		want    string
	}{
		{&CreateRequest{Spec: spec, Name: "n", Labels: labels, Scope: scope}, "0a45" + specBytes + "12016e1a060a01611201311a050a016212003a030a0177"},
		{&GetRequest{Name: "n", Scope: scope}, "0a016e12030a0177"},
		{&ListRequest{PageSize: 100, PageToken: new(""), LabelSelector: "a=1", Scope: scope}, "086412001a03613d3122030a0177"},
		{&DeleteRequest{Name: "n", Scope: scope, AllowMissing: true}, "0a016e12030a01771801"},
		{
			&ExecRequest{Sandbox: "n", Command: []string{"sh", "-c"}, Workdir: "/tmp", Stdin: []byte{}, NoLoginShell: true, Scope: scope},
			"0a016e1202736812022d631a042f746d703200500162030a0177",
		},
		{&ConfigRequest{Name: "n", Scope: scope}, "0a016e1a030a0177"},
		{
			&SandboxReply{Sandbox: &Sandbox{
				Metadata: &Sandbox_Metadata{Id: "id", Name: "n", Labels: labels}, Spec: spec,
				Status: &Sandbox_Status{Conditions: []*Sandbox_Condition{{Message: "why"}}, Phase: Phase_READY},
			}},
			"0a6a0a160a02696412016e22060a016112013122050a016212001245" + specBytes + "1a092a0522037768793002",
		},
		{&ListReply{Sandboxes: []*Sandbox{{}}, NextPageToken: "t"}, "0a00120174"},
		{&DeleteReply{Outcome: DeleteReply_ALREADY_ABSENT}, "1003"},
		{
			&ExecEvent{Stdout: &ExecEvent_Output{Data: []byte("o")}, Stderr: &ExecEvent_Output{Data: []byte("e")}, Exit: &ExecEvent_Exit{Code: -1}},
			"0a030a016f12030a01651a0b08ffffffffffffffffff01",
		},
		{
			&ConfigReply{
				Policy: policy, PolicyHash: "h", Settings: map[string]*ConfigReply_Setting{"s": {}},
				PolicySource: ConfigReply_SANDBOX, PolicyValidationFailureMode: "m", ConfigurationAdmitted: true,
			},
			"0a18" + policyBytes + "1a016822050a0173120030015a016d6801",
		},
		{&InfoReply{GatewayVersion: "v", ComputeDrivers: []*InfoReply_Driver{{Name: "vm"}}}, "1201761a040a02766d"},
		{
			&InfoReply_Driver{Capabilities: &InfoReply_Capabilities{Resources: &InfoReply_Resources{Cpu: &InfoReply_Limit{Supported: true}, Memory: &InfoReply_Limit{}}}},
			"12081a060a0208011200",
		},
	} {
		got, err := proto.MarshalOptions{Deterministic: true}.Marshal(c.message)
		if err != nil || hex.EncodeToString(got) != c.want {
			t.Errorf("%T gave %x, %v; want %s", c.message, got, err, c.want)
		}
	}
}

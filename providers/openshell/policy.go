package openshell

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/fanseal/fanseal/internal/openshellpb"
	"github.com/fanseal/fanseal/providers/internal/remote"
	"github.com/fanseal/fanseal/record"
)

// The policy has no network rule, and so denies all traffic.
var (
	readOnly  = []string{"/usr", "/bin", "/lib", "/etc", "/proc", "/dev/urandom"}
	readWrite = []string{"/tmp", "/dev/null"}
)

const landlock = "hard_requirement"

func policy() *pb.Policy {
	return &pb.Policy{
		Version:    1,
		Filesystem: &pb.Policy_Filesystem{ReadOnly: readOnly, ReadWrite: readWrite},
		Landlock:   &pb.Policy_Landlock{Compatibility: landlock},
	}
}

// policyDiffers says how a policy differs from ours. An unknown field is a
// difference, since it may grant something.
func policyDiffers(p *pb.Policy) string {
	files := p.GetFilesystem()
	switch others := pb.Unknown(p); {
	case len(p.GetNetworkPolicies()) > 0 || len(p.GetCedarPolicy()) > 0:
		return "its policy has network rules"
	case len(others) > 0 || proto.Size(p.GetProcess()) > 0 || p.GetVersion() != 1:
		return fmt.Sprintf("its policy has a version, a user or other fields %v that were not sent", others)
	case !sameSet(files.GetReadOnly(), readOnly) || !sameSet(files.GetReadWrite(), readWrite) || files.GetIncludeWorkdir() || len(pb.Unknown(files)) > 0:
		return fmt.Sprintf("its policy has other paths: it may read %q and write %q", files.GetReadOnly(), files.GetReadWrite())
	case !proto.Equal(p.GetLandlock(), policy().GetLandlock()):
		return "its policy does not require Landlock"
	}
	return ""
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func (s *sandbox) limits() map[string]string {
	mib := (cmp.Or(s.memoryBytes, s.order.MemoryBytes) + 1<<20 - 1) >> 20
	return map[string]string{"cpu": s.cpus, "memory": fmt.Sprintf("%dMi", mib)}
}

// command is the sandbox's main process. The gateway has no setting for a
// lifetime, but it stops a sandbox when its main process ends.
func (s *sandbox) command() []string {
	return []string{"sleep", strconv.FormatInt(int64(s.order.Lifetime.Seconds()), 10)}
}

func (s *sandbox) spec() *pb.Spec {
	limits := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for name, value := range s.limits() {
		limits.Fields[name] = structpb.NewStringValue(value)
	}
	resources := &structpb.Struct{Fields: map[string]*structpb.Value{"limits": structpb.NewStructValue(limits)}}
	return &pb.Spec{Template: &pb.Spec_Template{Image: s.image, Resources: resources}, Policy: policy(), Command: s.command()}
}

// differs says how the spec that the gateway reports differs from the one that was sent.
func (s *sandbox) differs(spec *pb.Spec) string {
	template := spec.GetTemplate()
	limits := map[string]string{}
	for name, value := range template.GetResources().GetFields()["limits"].GetStructValue().GetFields() {
		limits[name] = value.GetStringValue()
	}
	switch {
	case template.GetImage() != s.image:
		return fmt.Sprintf("its image is %q", template.GetImage())
	case !maps.Equal(limits, s.limits()):
		return fmt.Sprintf("its limits are %v, not %v", limits, s.limits())
	case len(spec.GetProviders()) > 0:
		return "it has credential providers attached"
	case proto.Size(template.GetDriverConfig()) > 0:
		return "it has driver settings, which can mount volumes"
	case !slices.Equal(spec.GetCommand(), s.command()):
		return fmt.Sprintf("its main process is %q", spec.GetCommand())
	}
	return policyDiffers(spec.GetPolicy())
}

// configDiffers says what is wrong with the configuration in force.
func configDiffers(config *pb.ConfigReply) string {
	const proposals = "agent_policy_proposals_enabled"
	setting, reported := config.GetSettings()[proposals]
	switch mode := config.GetPolicyValidationFailureMode(); {
	case config.GetPolicySource() != pb.ConfigReply_SANDBOX:
		return "a gateway-wide policy stands in for its own; remove that policy"
	case !config.GetConfigurationAdmitted():
		return "the gateway has not admitted its policy"
	case mode != "" && mode != "fail_closed":
		return fmt.Sprintf("the gateway's policy_validation_failure_mode is %q; set it to fail_closed", mode)
	case !reported || proto.Size(setting.GetValue()) > 0: // Only false, or no value, is off.
		return "a program could propose changes to its policy; turn " + proposals + " off"
	case len(config.GetServiceRoutes()) > 0:
		return "it serves a port to the outside"
	}
	return policyDiffers(config.GetPolicy())
}

func (s *sandbox) Inspect(ctx context.Context) (remote.Inspection, error) {
	var config pb.ConfigReply
	if err := s.call(ctx, "GetSandboxConfig", &pb.ConfigRequest{Name: s.order.Name, Scope: s.scope}, &config); err != nil {
		return remote.Inspection{}, err
	}
	if difference := cmp.Or(s.difference, configDiffers(&config)); difference != "" {
		return remote.Inspection{}, remote.Unusable("nothing is run in the sandbox: %s", difference)
	}
	version, driver, err := s.info(ctx)
	if err != nil {
		return remote.Inspection{}, err
	}
	seen := remote.Inspection{Tier: tierOf(driver.GetName()), Environment: fmt.Sprintf("openshell gateway=%s image=%s", version, s.image)}
	// The gateway reads back the limits that it was sent, whether or not its driver applies them.
	resources := driver.GetCapabilities().GetResources()
	limits := "cpus=" + cmp.Or(unapplied(resources.GetCpu()), s.cpus)
	if state := unapplied(resources.GetMemory()); state != "" {
		limits += " memory=" + state
	}
	if unapplied(resources.GetMemory()) != ignored {
		seen.MemoryBytes = s.memoryBytes
	}
	if unapplied(resources.GetCpu()) == ignored || unapplied(resources.GetMemory()) == ignored {
		seen.Warning = fmt.Sprintf("the gateway's %s driver sizes sandboxes itself (%s); set their size in the gateway", driver.GetName(), limits)
	}
	seen.Policy = fmt.Sprintf("openshell driver=%s egress=denied landlock=required %s hash=%s", driver.GetName(), limits, config.GetPolicyHash())
	return seen, nil
}

const ignored = "ignored"

// unapplied says why a limit cannot be recorded as applied, or returns "".
func unapplied(limit *pb.InfoReply_Limit) string {
	switch {
	case limit == nil:
		return "unconfirmed"
	case !limit.GetSupported():
		return ignored
	}
	return ""
}

// info returns the gateway's version and compute driver, which only an administrator may see.
func (s *service) info(ctx context.Context) (version string, driver *pb.InfoReply_Driver, err error) {
	var reply pb.InfoReply
	if err = s.call(ctx, "GetGatewayInfo", &emptypb.Empty{}, &reply); hasCode(err, codes.PermissionDenied) {
		return "undisclosed", &pb.InfoReply_Driver{Name: "undisclosed"}, nil
	}
	drivers := reply.GetComputeDrivers()
	if len(drivers) == 1 {
		return reply.GetGatewayVersion(), drivers[0], err
	}
	// Nothing says which of several a sandbox gets.
	var names []string
	for _, driver := range drivers {
		names = append(names, driver.GetName())
	}
	return reply.GetGatewayVersion(), &pb.InfoReply_Driver{Name: strings.Join(names, "+")}, err
}

// tierOf gives an unknown driver only what the policy itself guarantees.
func tierOf(driver string) record.Tier {
	switch driver {
	case "vm":
		return record.VM
	case "docker", "podman", "kubernetes":
		return record.Container
	}
	return record.Process
}

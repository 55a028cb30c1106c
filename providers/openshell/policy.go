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

	pb "github.com/fanseal/fanseal/internal/protofields"
	"github.com/fanseal/fanseal/providers/internal/remote"
	"github.com/fanseal/fanseal/record"
)

// The policy has no network rule, and so denies all traffic.
var (
	readOnly  = []string{"/usr", "/bin", "/lib", "/etc", "/proc", "/dev/urandom"}
	readWrite = []string{"/tmp", "/dev/null"}
)

const landlock = "hard_requirement"

// policy writes SandboxPolicy{version=1, filesystem=2 {read_only=2, read_write=3}, landlock=3 {compatibility=1}}.
func policy() pb.Message {
	return pb.Message{}.WithInt(1, 1).
		With(2, pb.Message{}.WithText(2, readOnly...).WithText(3, readWrite...)).
		With(3, pb.Message{}.WithText(1, landlock))
}

// policyDiffers says how a policy differs from ours. A field that this package
// does not know is a difference, since it may grant something.
func policyDiffers(p pb.Fields) string {
	files, sandboxing := p.In(2), p.In(3)
	// An empty process policy, field 4, is the same as none.
	switch others := p.Besides(1, 2, 3, 4); {
	case p.Has(5) || p.Has(7):
		return "its policy has network rules"
	case len(others) > 0 || len(p.In(4).Besides()) > 0 || p.Int(1) != 1:
		return fmt.Sprintf("its policy has a version, a user or other fields %v that were not sent", others)
	case !sameSet(files.Texts(2), readOnly) || !sameSet(files.Texts(3), readWrite) || files.Bool(1) || len(files.Besides(1, 2, 3)) > 0:
		return fmt.Sprintf("its policy has other paths: it may read %q and write %q", files.Texts(2), files.Texts(3))
	case sandboxing.Text(1) != landlock || len(sandboxing.Besides(1)) > 0:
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

// command is the sandbox's main process. The gateway has no lifetime, but it stops a sandbox whose main process ends.
func (s *sandbox) command() []string {
	return []string{"sleep", strconv.FormatInt(int64(s.order.Lifetime.Seconds()), 10)}
}

// spec writes SandboxSpec{template=6 {image=1, resources=7}, policy=7, command=12}.
func (s *sandbox) spec() pb.Message {
	// Struct{fields=1} maps names to Value{string_value=3, struct_value=5}.
	entry := func(name string, value pb.Message) pb.Message { return pb.Message{}.WithText(1, name).With(2, value) }
	var limits pb.Message
	for _, name := range []string{"cpu", "memory"} {
		limits = limits.With(1, entry(name, pb.Message{}.WithText(3, s.limits()[name])))
	}
	resources := pb.Message{}.With(1, entry("limits", pb.Message{}.With(5, limits)))
	return pb.Message{}.With(6, pb.Message{}.WithText(1, s.image).With(7, resources)).With(7, policy()).WithText(12, s.command()...)
}

// byName reads a map whose values are messages.
func byName(entries []pb.Fields) map[string]pb.Fields {
	values := map[string]pb.Fields{}
	for _, entry := range entries {
		values[entry.Text(1)] = entry.In(2)
	}
	return values
}

// differs says how a Sandbox{spec=2} differs from the order.
func (s *sandbox) differs(sandbox pb.Fields) string {
	spec := sandbox.In(2)
	template := spec.In(6)
	limits := map[string]string{}
	if all, ok := byName(template.In(7).Each(1))["limits"]; ok {
		for name, value := range byName(all.In(5).Each(1)) {
			limits[name] = value.Text(3)
		}
	}
	switch {
	case template.Text(1) != s.image:
		return fmt.Sprintf("its image is %q", template.Text(1))
	case !maps.Equal(limits, s.limits()):
		return fmt.Sprintf("its limits are %v, not %v", limits, s.limits())
	case spec.Has(8): // providers
		return "it has credential providers attached"
	case len(template.In(11).Besides()) > 0: // driver_config
		return "it has driver settings, which can mount volumes"
	case !slices.Equal(spec.Texts(12), s.command()):
		return fmt.Sprintf("its main process is %q", spec.Texts(12))
	}
	return policyDiffers(spec.In(7))
}

// configDiffers says what is wrong with the configuration in force:
// GetSandboxConfigResponse{policy=1, settings=4, policy_source=6,
// policy_validation_failure_mode=11, configuration_admitted=13, service_routes=18}.
func configDiffers(config pb.Fields) string {
	const fromSandbox, proposals = 1, "agent_policy_proposals_enabled"
	// EffectiveSetting{value=1 {bool_value=2}}. A setting with no value is off.
	setting, reported := byName(config.Each(4))[proposals]
	switch mode := config.Text(11); {
	case config.Int(6) != fromSandbox:
		return "a gateway-wide policy stands in for its own; remove that policy"
	case !config.Bool(13):
		return "the gateway has not admitted its policy"
	case mode != "" && mode != "fail_closed":
		return fmt.Sprintf("the gateway's policy_validation_failure_mode is %q; set it to fail_closed", mode)
	case !reported || setting.In(1).Bool(2) || len(setting.In(1).Besides(2)) > 0:
		return "a program could propose changes to its policy; turn " + proposals + " off"
	case config.Has(18):
		return "it serves a port to the outside"
	}
	return policyDiffers(config.In(1))
}

func (s *sandbox) Inspect(ctx context.Context) (remote.Inspection, error) {
	flaw, hash := s.flaw, ""
	// GetSandboxConfigRequest{name=1, workspace_scope=3}; the reply has policy_hash=3.
	if err := s.call(ctx, "GetSandboxConfig", pb.Message{}.WithText(1, s.order.Name).With(3, s.scope), func(config pb.Fields) {
		flaw, hash = cmp.Or(flaw, configDiffers(config)), config.Text(3)
	}); err != nil {
		return remote.Inspection{}, err
	}
	if flaw != "" {
		return remote.Inspection{}, remote.Unusable("nothing is run in the sandbox: %s", flaw)
	}
	version, drivers := "undisclosed", []string{"undisclosed"}
	err := s.call(ctx, "GetGatewayInfo", nil, func(info pb.Fields) {
		// GetGatewayInfoResponse{gateway_version=2, compute_drivers=3 {name=1}}
		version, drivers = info.Text(2), nil
		for _, driver := range info.Each(3) {
			drivers = append(drivers, driver.Text(1))
		}
	})
	if err != nil && !is(err, codes.PermissionDenied) {
		return remote.Inspection{}, err
	}
	driver := strings.Join(drivers, "+")
	return remote.Inspection{
		Tier:        tierOf(driver),
		Environment: fmt.Sprintf("openshell gateway=%s image=%s", version, s.image),
		Policy:      fmt.Sprintf("openshell driver=%s egress=denied landlock=required cpus=%s hash=%s", driver, s.cpus, hash),
		MemoryBytes: s.memoryBytes,
	}, nil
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

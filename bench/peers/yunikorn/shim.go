package main

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/apache/yunikorn-core/pkg/common/configs"
	"github.com/apache/yunikorn-core/pkg/entrypoint"
	"github.com/apache/yunikorn-core/pkg/log"
	"github.com/apache/yunikorn-scheduler-interface/lib/go/api"
	"github.com/apache/yunikorn-scheduler-interface/lib/go/si"
)

const (
	managerID = "bench"
	partition = "default"
	taskGroup = "members"
)

var errTimeLimit = errors.New("the time limit has passed")

// shim stands where the Kubernetes shim would: it reports to the core and hears its answers.
type shim struct {
	core api.SchedulerAPI
	// changed has a value whenever the fields below may have changed.
	changed chan struct{}

	mutex        sync.Mutex
	nodes, apps  int
	placeholders int
	allocations  []allocation
	evicted      map[string]bool
	failure      error
}

// allocation is what the consumer keeps of an answer. It is looked at after the clock has stopped.
type allocation struct {
	app, key, node string
	size           size
	at             time.Time
}

// start runs a core, without its web service, that has the workload's queues and nodes.
func start(work *workload, tuned bool) (*shim, error) {
	if tuned {
		if err := tuneProcess(work); err != nil {
			return nil, err
		}
	}
	queues, err := queuesFile(work, tuned)
	if err != nil {
		return nil, err
	}
	// Registering sets the log level too, but the core logs before that.
	log.UpdateLoggingConfig(serviceSettings(tuned))
	configs.SetConfigMap(serviceSettings(tuned))
	s := &shim{
		core:    entrypoint.StartAllServicesWithParams(false, false).RMProxy,
		changed: make(chan struct{}, 1),
		evicted: map[string]bool{},
	}
	_, err = s.core.RegisterResourceManager(&si.RegisterResourceManagerRequest{
		RmID:        managerID,
		PolicyGroup: "queues",
		Config:      queues,
		ExtraConfig: serviceSettings(tuned),
	}, s)
	if err != nil {
		return nil, err
	}
	return s, s.addNodes(work.Nodes, work.NodeSize)
}

func nodeName(number int) string {
	return fmt.Sprint("node-", number)
}

func (s *shim) addNodes(count int, capacity size) error {
	request := &si.NodeRequest{RmID: managerID}
	for number := range count {
		request.Nodes = append(request.Nodes, &si.NodeInfo{
			NodeID:              nodeName(number),
			Action:              si.NodeInfo_CREATE,
			Attributes:          map[string]string{},
			SchedulableResource: capacity.resource(),
		})
	}
	if err := s.core.UpdateNode(request); err != nil {
		return err
	}
	return s.await(setUpDeadline(), func() bool { return s.nodes == count })
}

// addApp does not wait for the answer: the core takes apps and asks in the order of their calls.
func (s *shim) addApp(app app, gang bool) error {
	user := cmp.Or(app.User, "nobody")
	request := &si.AddApplicationRequest{
		ApplicationID: app.ID,
		QueueName:     app.Queue,
		PartitionName: partition,
		Ugi:           &si.UserGroupInformation{User: user, Groups: []string{user}},
	}
	if gang {
		var total size
		for _, member := range app.Asks {
			total = total.plus(member)
		}
		request.PlaceholderAsk, request.GangSchedulingStyle = total.resource(), "Soft"
	}
	apps := []*si.AddApplicationRequest{request}
	return s.core.UpdateApplication(&si.ApplicationRequest{RmID: managerID, New: apps})
}

func (s *shim) addAsks(asks ...*si.Allocation) error {
	return s.core.UpdateAllocation(&si.AllocationRequest{RmID: managerID, Allocations: asks})
}

// await returns once done, which runs under the mutex, is true.
func (s *shim) await(deadline time.Time, done func() bool) error {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	for {
		s.mutex.Lock()
		isDone, failure := done(), s.failure
		s.mutex.Unlock()
		if isDone || failure != nil {
			return failure
		}
		select {
		case <-s.changed:
		case <-timer.C:
			return errTimeLimit
		}
	}
}

func (s *shim) update(change func()) error {
	s.mutex.Lock()
	change()
	s.mutex.Unlock()
	select {
	case s.changed <- struct{}{}:
	default:
	}
	return nil
}

func (s *shim) UpdateNode(response *si.NodeResponse) error {
	return s.update(func() {
		s.nodes += len(response.Accepted)
		for _, node := range response.Rejected {
			s.failure = fmt.Errorf("node %s was rejected: %s", node.NodeID, node.Reason)
		}
	})
}

func (s *shim) UpdateApplication(response *si.ApplicationResponse) error {
	return s.update(func() {
		s.apps += len(response.Accepted)
		for _, app := range response.Rejected {
			s.failure = fmt.Errorf("app %s was rejected: %s", app.ApplicationID, app.Reason)
		}
	})
}

func (s *shim) UpdateAllocation(response *si.AllocationResponse) error {
	now := time.Now()
	err := s.confirm(response.Released)
	return s.update(func() {
		s.failure = errors.Join(s.failure, err)
		for _, ask := range response.RejectedAllocations {
			s.failure = fmt.Errorf("ask %s was rejected: %s", ask.AllocationKey, ask.Reason)
		}
		for _, release := range response.Released {
			if release.TerminationType == si.TerminationType_PREEMPTED_BY_SCHEDULER {
				s.evicted[release.AllocationKey] = true
			}
		}
		for _, placed := range response.New {
			if placed.Placeholder {
				s.placeholders++
				continue
			}
			s.allocations = append(s.allocations, allocation{
				app:  placed.ApplicationID,
				key:  placed.AllocationKey,
				node: placed.NodeID,
				size: sizeOf(placed.ResourcePerAlloc),
				at:   now,
			})
		}
	})
}

// confirm says that victims and replaced placeholders are gone. Only then is their room used.
func (s *shim) confirm(releases []*si.AllocationRelease) error {
	var gone []*si.AllocationRelease
	for _, release := range releases {
		if release.TerminationType == si.TerminationType_PLACEHOLDER_REPLACED ||
			release.TerminationType == si.TerminationType_PREEMPTED_BY_SCHEDULER {
			gone = append(gone, &si.AllocationRelease{
				PartitionName:   partition,
				ApplicationID:   release.ApplicationID,
				AllocationKey:   release.AllocationKey,
				TerminationType: release.TerminationType,
			})
		}
	}
	if gone == nil {
		return nil
	}
	confirmed := &si.AllocationReleasesRequest{AllocationsToRelease: gone}
	return s.core.UpdateAllocation(&si.AllocationRequest{RmID: managerID, Releases: confirmed})
}

// Predicates accepts every node, which spares the core the dearest part of a real shim's work.
func (s *shim) Predicates(*si.PredicatesArgs) error { return nil }

func (s *shim) PreemptionPredicates(args *si.PreemptionPredicatesArgs) *si.PreemptionPredicatesResponse {
	return &si.PreemptionPredicatesResponse{Success: true, Index: args.StartIndex}
}

func (s *shim) SendEvent([]*si.EventRecord) {}

func (s *shim) UpdateContainerSchedulingState(*si.UpdateContainerSchedulingStateRequest) {}

package consume

import (
	"fmt"
	"slices"

	kafkago "github.com/segmentio/kafka-go"

	"kafka_go/kafka/diagnosis"
)

// causeGroupInUse is that of a group which has a member already.
const causeGroupInUse diagnosis.Cause = "group_in_use"

func mayPass(cause diagnosis.Cause) bool {
	return slices.Contains([]diagnosis.Cause{
		diagnosis.CauseDNS, diagnosis.CauseRefused, diagnosis.CauseTimeout, diagnosis.CauseUnreachable,
		diagnosis.CauseClosed, diagnosis.CauseLeaderChange, diagnosis.CauseThrottled, causeGroupInUse,
	}, cause)
}

const otherPrincipal = " to the output's principal, or give another with -p, as in -p sasl_username=NAME."

// explainTopic describes an error in a topic's metadata.
func explainTopic(topic string, code kafkago.Error) *diagnosis.Problem {
	p := diagnosis.ExplainCode("", topic, code, "")
	switch code {
	case kafkago.UnknownTopicOrPartition:
		p.Fix = ""
	case kafkago.TopicAuthorizationFailed:
		p.What, p.Fix = "reading it is denied", "Grant Read on the topic"+otherPrincipal
	}
	return p
}

// explainPartition describes an error from a partition's leader.
func explainPartition(topic string, code kafkago.Error) *diagnosis.Problem {
	if code == kafkago.UnknownTopicOrPartition || code == kafkago.OffsetNotAvailable {
		code = kafkago.LeaderNotAvailable // If the topic is gone, the next metadata says so.
	}
	return explainTopic(topic, code)
}

// explainGroup describes an error from a group's coordinator.
func explainGroup(group, topic string, code kafkago.Error) *diagnosis.Problem {
	p := &diagnosis.Problem{Stage: diagnosis.StageMetadata, Cause: diagnosis.CauseOther}
	switch code {
	case kafkago.GroupAuthorizationFailed:
		p.Cause, p.What = diagnosis.CauseAuthorization, "access to the consumer group "+group+" is denied"
		p.Fix = "Grant Read on that group" + otherPrincipal + " --group names another group."
	case kafkago.GroupLoadInProgress, kafkago.GroupCoordinatorNotAvailable, kafkago.NotCoordinatorForGroup:
		p.Cause, p.What = diagnosis.CauseLeaderChange, "the consumer group "+group+" has no coordinator"
		p.Fix = "If this lasts, check that the cluster has offsets.topic.replication.factor brokers up."
	case kafkago.InconsistentGroupProtocol:
		p.Cause, p.What = causeGroupInUse, "another replay, or a consumer, is using the group "+group
		p.Fix = fmt.Sprintf("One that was killed keeps it for up to %v.", sessionTimeout)
	case kafkago.UnknownMemberId, kafkago.IllegalGeneration, kafkago.RebalanceInProgress:
		p.What = "this command lost its membership of the group " + group
		p.Fix = "A pause, or a broken connection to the coordinator, causes that. Run it again."
	case kafkago.InvalidSessionTimeout:
		p.What = fmt.Sprintf("the broker does not allow a session timeout of %v", sessionTimeout)
		p.Fix = "Change its group.min.session.timeout.ms or group.max.session.timeout.ms."
	case kafkago.OffsetMetadataTooLarge:
		p.What = "the broker keeps too little with an offset"
		p.Fix = fmt.Sprintf("Raise its offset.metadata.max.bytes to the default, %d.", MaxMetadata)
	case kafkago.InvalidGroupId:
		p.What, p.Fix = fmt.Sprintf("the broker will not take %.300q as a group's name", group), "Change --group."
	default:
		return explainTopic(topic, code)
	}
	return p
}

package kerberos

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/messages"
)

const (
	maxReply = 1 << 20
	// headStart is how long one route has to answer before the next is tried beside it.
	headStart = time.Second
)

var (
	errNoAnswer = errors.New("no answer within dial_timeout")
	errNotKDC   = errors.New("what answers there is not a KDC")
	errDeclined = errors.New("it is out of service, or its answer needs TCP")
)

// kdcs sends requests to whichever KDC answers. It is for one goroutine at a time.
type kdcs struct {
	dns      resolver
	lastGood map[string]route // For each realm, this one is tried first.
}

// ask returns a KDC's reply. A refusal is returned as a messages.KRBError.
func (k *kdcs) ask(ctx context.Context, cfg config, realm string, request []byte) ([]byte, error) {
	routes := cfg.routesTo(ctx, k.dns, realm)
	if len(routes) == 0 {
		return nil, noKDC(cfg, realm)
	}
	if at := slices.Index(routes, k.lastGood[realm]); at > 0 {
		routes = slices.Concat(routes[at:], routes[:at])
	}
	answered, failures := firstAnswer(ctx, routes, request)
	if answered == nil {
		return nil, unreachable(realm, failures)
	}
	k.lastGood[realm] = answered.route
	if refusal, refused := asRefusal(answered.reply); refused {
		return nil, refusal
	}
	return answered.reply, nil
}

// attempt is how one route did.
type attempt struct {
	route
	reply []byte
	err   error
}

// firstAnswer tries the routes in turn, without waiting long for a silent one. It leaves no goroutine behind.
func firstAnswer(ctx context.Context, routes []route, request []byte) (answered *attempt, failures []attempt) {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pause := headStart
	if deadline, ok := ctx.Deadline(); ok { // Every route gets its turn in the first half of the time.
		pause = min(pause, time.Until(deadline)/time.Duration(2*len(routes)))
	}
	results := make(chan attempt, len(routes))
	for started := 0; len(failures) < len(routes); {
		var next <-chan time.Time
		if started < len(routes) {
			r := routes[started]
			running.Go(func() {
				reply, err := r.roundTrip(ctx, request)
				results <- attempt{r, reply, err}
			})
			started, next = started+1, time.After(pause)
		}
		select {
		case <-next:
		case result := <-results:
			if result.err == nil {
				return &result, nil
			}
			failures = append(failures, result)
		}
	}
	return nil, failures
}

func (r route) roundTrip(ctx context.Context, request []byte) (reply []byte, err error) {
	conn, err := new(net.Dialer).DialContext(ctx, r.network, r.address)
	if err == nil {
		hangUp := func() { _ = conn.Close() }
		defer hangUp()
		defer context.AfterFunc(ctx, hangUp)()
		if r.network == "udp" {
			reply, err = overUDP(conn, request)
		} else {
			reply, err = overTCP(conn, request)
		}
	}
	switch refusal, _ := asRefusal(reply); {
	case err != nil && ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded):
		return nil, errNoAnswer
	case refusal.ErrorCode == errorcode.KRB_ERR_RESPONSE_TOO_BIG,
		refusal.ErrorCode == errorcode.KDC_ERR_SVC_UNAVAILABLE:
		return nil, errDeclined
	}
	return reply, err
}

func overUDP(conn net.Conn, request []byte) ([]byte, error) {
	if _, err := conn.Write(request); err != nil {
		return nil, err
	}
	reply := make([]byte, 1<<16)
	size, err := conn.Read(reply)
	return reply[:size], err
}

func overTCP(conn net.Conn, request []byte) ([]byte, error) {
	if _, err := conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...)); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxReply {
		return nil, errNotKDC
	}
	reply := make([]byte, size)
	_, err := io.ReadFull(conn, reply)
	return reply, err
}

func asRefusal(reply []byte) (refusal messages.KRBError, refused bool) {
	return refusal, safely(func() error { return refusal.Unmarshal(reply) }) == nil
}

// safely runs a gokrb5 function on foreign bytes. Some of them panic on input that is too short.
func safely(decode func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it is malformed")
		}
	}()
	return decode()
}

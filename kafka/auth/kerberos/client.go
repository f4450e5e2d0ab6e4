// Package kerberos gets tickets from a KDC and presents them to brokers, with no kinit and no system library.
//
// gokrb5 supplies the messages, the keytab's format and the ciphers. Its client is not used: that cannot be
// cancelled, keeps a goroutine for each login, and turns the KDC's error codes into text. Here a ticket is renewed
// when a connection needs it, so nothing runs in between and there is nothing to close.
package kerberos

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/types"

	"kafka_go/kafka/diagnosis"
)

// Settings say who logs in, and to what.
type Settings struct {
	Principal   string // It may be empty if the keytab has only one.
	ServiceName string
	ConfigPath  string // If it is empty, KRB5_CONFIG or /etc/krb5.conf is read.
	// ReadSecret is called for each renewal, so a rotated secret takes effect by itself.
	ReadSecret func() (Secret, error)
}

// Secret is a password, or else the content of a keytab.
type Secret struct {
	Password string
	Keytab   []byte
}

// Check reads the files, and returns what is wrong with them. It asks no KDC.
func (s Settings) Check() error {
	_, _, err := s.read()
	return err
}

func (s Settings) read() (config, *identity, error) {
	cfg, err := readConfig(s.ConfigPath)
	if err != nil {
		return cfg, nil, fmt.Errorf("sasl_kerberos_config: %w", err)
	}
	secret, err := s.ReadSecret()
	if err != nil {
		return cfg, nil, err
	}
	id, err := newIdentity(cfg, s.Principal, secret)
	return cfg, id, err
}

// refusedPause is how long a key that the KDC has refused is not tried again. Each try counts towards a lockout.
const refusedPause = 30 * time.Second

// Client keeps the tickets of one principal. It is safe for concurrent use.
type Client struct {
	settings Settings

	mu      sync.Mutex
	tickets map[string]*ticket // These are by the broker's host.

	// turn admits one goroutine at a time to the KDC and the fields below. Unlike a mutex, it can be given up on.
	turn         chan struct{}
	kdcs         kdcs
	granting     *ticket
	digest       [sha256.Size]byte // This is of the identity that last tried to log in.
	refusal      error
	refusedUntil time.Time
}

// NewClient returns a client that has not logged in yet.
func NewClient(settings Settings) *Client {
	return &Client{
		settings: settings, tickets: map[string]*ticket{}, turn: make(chan struct{}, 1),
		kdcs: kdcs{dns: net.DefaultResolver, lastGood: map[string]route{}},
	}
}

// Begin starts a handshake with the broker on host. It returns as soon as ctx ends. If there is no ticket to be had,
// its error is a *diagnosis.Problem.
func (c *Client) Begin(ctx context.Context, host string) (*Handshake, error) {
	t, err := renew(ctx, c.cached(host), func(ctx context.Context) (*ticket, error) { return c.fetch(ctx, host) })
	if err != nil {
		return nil, err
	}
	return newHandshake(t)
}

// Forget makes the brokers' tickets due for renewal, since a broker with a new key would refuse them until they
// expired. They are kept, in case the broker only restarted and the KDC is down.
func (c *Client) Forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for host, t := range c.tickets {
		due := *t
		due.renewAt = time.Time{}
		c.tickets[host] = &due
	}
}

func (c *Client) cached(host string) *ticket {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tickets[host]
}

// renew replaces a ticket that is past half of its life. Until it expires, the old one serves if that fails.
func renew(ctx context.Context, old *ticket, fetch func(context.Context) (*ticket, error)) (*ticket, error) {
	if old.fresh() {
		return old, nil
	}
	if deadline, ok := ctx.Deadline(); ok && old.valid() { // A silent KDC must leave time to use the old ticket.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	renewed, err := fetch(ctx)
	if err != nil && old.valid() {
		return old, nil
	}
	return renewed, err
}

// fetch gets a ticket for a broker from the KDC, after logging in if that is due.
func (c *Client) fetch(ctx context.Context, host string) (*ticket, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, slowKDC()
	}
	if t := c.cached(host); t.fresh() { // Another connection has just fetched it.
		return t, nil
	}
	cfg, id, err := c.settings.read()
	if err != nil {
		return nil, problem(diagnosis.CauseCredential, err.Error(), "")
	}
	if id.digest != c.digest {
		c.digest, c.granting, c.refusedUntil = id.digest, nil, time.Time{}
	}
	logIn := func(ctx context.Context) (*ticket, error) { return c.logIn(ctx, cfg, id) }
	c.granting, err = renew(ctx, c.granting, logIn)
	if err != nil {
		return nil, err
	}
	t, err := c.brokerTicket(ctx, cfg, host)
	if err != nil {
		if !hasCause(err, diagnosis.CauseKDC) && !hasCause(err, diagnosis.CauseServicePrincipal) {
			c.granting = nil // The KDC may no longer honour it.
		}
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.tickets, func(_ string, old *ticket) bool { return !old.valid() })
	c.tickets[host] = t
	return t, nil
}

func (c *Client) logIn(ctx context.Context, cfg config, id *identity) (*ticket, error) {
	if time.Now().Before(c.refusedUntil) {
		return nil, c.refusal
	}
	granting, err := c.kdcs.logIn(ctx, cfg, id)
	if err == nil {
		return granting, nil
	}
	c.refusal = explainLogin(err, id)
	if isWrongKey(err) {
		c.refusedUntil = time.Now().Add(refusedPause)
	}
	return nil, c.refusal
}

// brokerTicket tries each name that the broker's principal may have, until the KDC knows one.
func (c *Client) brokerTicket(ctx context.Context, cfg config, host string) (t *ticket, err error) {
	for name := range cfg.hostNames(ctx, c.kdcs.dns, host) {
		service := types.PrincipalName{
			NameType: nametype.KRB_NT_SRV_HST, NameString: []string{c.settings.ServiceName, name},
		}
		t, err = c.kdcs.serviceTicket(ctx, cfg, c.granting, principal{service, cfg.realmOf(name)})
		if !hasCause(err, diagnosis.CauseServicePrincipal) {
			break
		}
	}
	return t, err
}

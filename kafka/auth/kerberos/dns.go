package kerberos

import (
	"context"
	"iter"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// resolver is the part of net.Resolver that Kerberos uses.
type resolver interface {
	LookupSRV(ctx context.Context, service, network, name string) (string, []*net.SRV, error)
	LookupCNAME(ctx context.Context, host string) (string, error)
	LookupHost(ctx context.Context, host string) ([]string, error)
	LookupAddr(ctx context.Context, address string) ([]string, error)
}

// route is one way to reach one KDC.
type route struct{ network, address string }

// networks has TCP first, since Active Directory's tickets seldom fit a datagram.
var networks = []string{"tcp", "udp"}

// routesTo lists the ways to a realm's KDCs: those in krb5.conf, or else those in DNS.
func (c config) routesTo(ctx context.Context, dns resolver, realm string) (routes []route) {
	listed := c.values[relation{"realms", realm, "kdc"}]
	for _, address := range listed {
		if strings.Contains(address, "://") { // This is a KDC proxy.
			continue
		}
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(strings.Trim(address, "[]"), "88")
		}
		for _, network := range networks {
			routes = append(routes, route{network, address})
		}
	}
	if len(listed) > 0 || c.isOff("dns_lookup_kdc", "dns_fallback") {
		return routes
	}
	for _, network := range networks {
		_, records, _ := dns.LookupSRV(ctx, "kerberos", network, realm+".") // The caller reports that none was found.
		for _, record := range records {
			routes = append(routes, route{network, net.JoinHostPort(record.Target, strconv.Itoa(int(record.Port)))})
		}
	}
	return routes
}

// hostNames yields the names that a broker's service principal may have, in the order that
// dns_canonicalize_hostname asks for. It asks DNS only when it gets that far.
func (c config) hostNames(ctx context.Context, dns resolver, host string) iter.Seq[string] {
	const setting = "dns_canonicalize_hostname"
	host = normalHost(host)
	return func(yield func(string) bool) {
		givenFirst := c.isOff(setting) || strings.EqualFold(c.libdefault(setting), "fallback")
		if givenFirst && !yield(host) || c.isOff(setting) {
			return
		}
		if canonical := c.canonicalName(ctx, dns, host); canonical != host && !yield(canonical) {
			return
		}
		if !givenFirst {
			yield(host)
		}
	}
}

// canonicalLimit keeps a DNS server that ignores reverse look-ups from using up dial_timeout.
const canonicalLimit = 2 * time.Second

// canonicalName follows an alias and then, unless rdns is off, looks its address up. A step that fails is skipped.
func (c config) canonicalName(ctx context.Context, dns resolver, host string) string {
	ctx, cancel := context.WithTimeout(ctx, canonicalLimit)
	defer cancel()
	if _, notIP := netip.ParseAddr(host); notIP != nil {
		if name, err := dns.LookupCNAME(ctx, host); err == nil && name != "" {
			host = normalHost(name)
		}
	}
	if c.isOff("rdns") {
		return host
	}
	if addresses, _ := dns.LookupHost(ctx, host); len(addresses) > 0 {
		if names, _ := dns.LookupAddr(ctx, addresses[0]); len(names) > 0 {
			return normalHost(names[0])
		}
	}
	return host
}

func normalHost(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }

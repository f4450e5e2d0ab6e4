package rig

import (
	"net"
	"net/http"
	"os/exec"
)

// StartApicurio runs Apicurio Registry from its runner jar, with its schemas in memory. It returns the URL of the API
// that is compatible with Confluent's.
func StartApicurio(t T, jar string) string {
	t.Helper()
	address := FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	server := Run(t, exec.Command("java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"-Dquarkus.http.host="+host, "-Dquarkus.http.port="+port, "-Dquarkus.oidc.tenant-enabled=false", "-jar", jar))
	awaitJava(t, server, "Listening on")
	return "http://" + address + "/apis/ccompat/v6"
}

// PatientHTTPClient allows for a server on Java that is slow at first.
func PatientHTTPClient() *http.Client { return &http.Client{Timeout: LongPatience} }

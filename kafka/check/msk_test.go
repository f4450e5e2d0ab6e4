package check_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/test/rig"
)

// The broker and STS are stand-ins on loopback: this shows what is sent, not that AWS accepts it.
func TestMSKTokens(t *testing.T) {
	var assumed atomic.Int32
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("RoleArn") != "arn:aws:iam::123456789012:role/logs" ||
			!strings.Contains(r.Header.Get("Authorization"), "DUMMYKEY") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		assumed.Add(1)
		_, _ = fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLEKEY</AccessKeyId>`+
			`<SecretAccessKey>s</SecretAccessKey>`+
			`<SessionToken>t</SessionToken><Expiration>%s</Expiration></Credentials>`+
			`</AssumeRoleResult></AssumeRoleResponse>`, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}))
	defer sts.Close()
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "DUMMYKEY", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_SESSION_TOKEN": "",
		"AWS_PROFILE": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_ENDPOINT_URL_STS": sts.URL,
	} {
		t.Setenv(name, value)
	}

	ca := rig.NewAuthority(t, "test CA")
	cluster := rig.StartFake(t, 2, kfake.SeedTopics(1, "logs"), kfake.TLS(ca.Issue(t, "127.0.0.1", time.Hour).TLS()))
	var said atomic.Pointer[string]
	cluster.Fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.Fake.KeepControl()
		switch r := request.(type) {
		case *kmsg.SASLHandshakeRequest:
			return r.ResponseKind(), nil, r.Mechanism == "OAUTHBEARER"
		case *kmsg.SASLAuthenticateRequest:
			said.Store(new(string(r.SASLAuthBytes)))
			return r.ResponseKind(), nil, true
		default:
			return nil, nil, false
		}
	})
	common := keys{"brokers": cluster.Brokers(), "tls_ca_cert": ca.CertPEM}
	for key, given := range map[string]keys{
		"DUMMYKEY/": {
			"topic": "", "topics": "logs", "aws_msk_iam": "true",
			"aws_msk_iam_cluster_arn": "arn:aws:kafka:eu-west-1:123456789012:cluster/logs/1",
		},
		"ROLEKEY/": {
			"sasl_mechanism": "aws_msk_iam", "aws_region": "eu-west-1",
			"aws_role_arn": "arn:aws:iam::123456789012:role/logs",
		},
	} {
		if got := firstFailure(t, common.With(given)); got != "ok" {
			t.Fatalf("got %s, want ok", got)
		}
		encoded := strings.TrimSuffix(strings.TrimPrefix(*said.Load(), "n,,\x01auth=Bearer "), "\x01\x01")
		token, err := base64.RawURLEncoding.DecodeString(encoded)
		rig.Check(t, err)
		signed, err := url.Parse(string(token))
		rig.Check(t, err)
		query := signed.Query()
		if signed.Host != "kafka.eu-west-1.amazonaws.com" || query.Get("Action") != "kafka-cluster:Connect" ||
			!strings.HasPrefix(query.Get("X-Amz-Credential"), key) || len(query.Get("X-Amz-Signature")) != 64 {
			t.Errorf("signed with %s: %s", key, signed)
		}
	}
	if assumed.Load() != 1 {
		t.Errorf("the role was assumed %d times for two connections", assumed.Load())
	}
	matches(t, firstFailure(t, common.With(keys{"sasl_mechanism": "AWS_MSK_IAM"})), "*set aws_region")
}

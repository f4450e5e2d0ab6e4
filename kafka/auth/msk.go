package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// AWSMSKIAM is OAUTHBEARER with a token that is signed for Amazon MSK.
const AWSMSKIAM Mechanism = "AWS_MSK_IAM"

func newMSKIAM(cluster Cluster) Authenticator {
	return bearer{&mskTokens{cfg: cluster}, cluster.SASL.Extensions,
		"Check aws_region, and that the role (aws_role_arn, or the pod's) is allowed kafka-cluster:Connect."}
}

// mskTokens signs a new token for each connection, with credentials from AWS's standard chain.
type mskTokens struct {
	cfg Cluster

	mu          sync.Mutex
	region      string
	credentials aws.CredentialsProvider // It caches them.
}

var mskHostRegion = regexp.MustCompile(`\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com(?:\.cn)?:`)

func (m *mskTokens) token(ctx context.Context) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.credentials == nil {
		if err := m.load(ctx); err != nil {
			return "", err
		}
	}
	token, _, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, m.region, m.credentials)
	if err != nil {
		return "", fmt.Errorf("no AWS credentials for AWS_MSK_IAM; check the pod's IAM role and aws_role_arn: %w", err)
	}
	return token, nil
}

func (m *mskTokens) load(ctx context.Context) error {
	region := m.cfg.SASL.AWSRegion
	if match := mskHostRegion.FindStringSubmatch(m.cfg.Brokers[0]); match != nil {
		region = cmp.Or(region, match[1])
	}
	renewEarly := func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 5 * time.Minute }
	loaded, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(region), config.WithCredentialsCacheOptions(renewEarly))
	if err != nil {
		return fmt.Errorf("the AWS configuration cannot be loaded: %w", err)
	}
	if loaded.Region == "" {
		return errors.New("AWS_MSK_IAM needs a region; set aws_region")
	}
	m.region, m.credentials = loaded.Region, loaded.Credentials
	if role := m.cfg.SASL.AWSRoleARN; role != "" {
		named := func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = "fluent-bit-kafka" }
		assumed := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(loaded), role, named)
		m.credentials = aws.NewCredentialsCache(assumed, renewEarly)
	}
	return nil
}

// forget also makes a replaced credentials file take effect.
func (m *mskTokens) forget() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.credentials = nil
}

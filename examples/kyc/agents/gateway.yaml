kind: Grpc
name: compliance
address: { env: KYC_CHECKER }
concurrency: 4

kind: Contract
name: transfer.quote
version: 1.0.0
input:
  type: object
  required: [country, cents]
  additionalProperties: false
  properties:
    country: { type: string, pattern: '^[A-Z]{2}$' }
    cents: { type: integer, minimum: 1 }
output:
  type: object
  required: [taxCents, feeCents]
  properties:
    taxCents: { type: integer, minimum: 0 }
    feeCents: { type: object, additionalProperties: { type: integer, minimum: 0 } }
declaration: { required: true, minConfidence: 0.8 }
---
kind: Contract
name: transfer.screen
version: 1.0.0
input:
  type: object
  required: [customer, payee, country, cents]
  additionalProperties: false
  properties:
    customer:
      type: object
      required: [id, name, passport]
      properties:
        id: { type: string }
        name: { type: string }
        passport: { type: string, pattern: '^[A-Z0-9]{9}$' }
    payee: { type: string, minLength: 1, maxLength: 140 }
    country: { type: string, pattern: '^[A-Z]{2}$' }
    cents: { type: integer, minimum: 1 }
output:
  type: object
  required: [findings, taxCents, feeCents]
  properties:
    findings: { type: array, items: { enum: [identity-mismatch, sanctioned-payee] } }
    taxCents: { type: integer, minimum: 0 }
    feeCents: { type: object, additionalProperties: { type: integer, minimum: 0 } }
declaration: { required: true, minConfidence: 0.8 }
sensitive: [input.customer.name, input.customer.passport]
---
kind: Contract
name: transfer.statement
version: 1.0.0
input:
  type: object
  required: [cents, quote]
  additionalProperties: false
  properties:
    cents: { type: integer, minimum: 1 }
    quote: { type: object, required: [taxCents, feeCents] }
output:
  type: object
  required: [text]
  properties:
    text: { type: string }
declaration: { required: true }
---
kind: Contract
name: transfer.pay
version: 1.0.0
financial: true
input:
  type: object
  required: [customer, iban, cents, quote, taxDueCents]
  additionalProperties: false
  properties:
    customer: { type: string }
    iban: { type: string, pattern: '^[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}$' }
    cents: { type: integer, minimum: 1 }
    quote:
      type: object
      required: [taxCents, feeCents]
      properties:
        taxCents: { type: integer, minimum: 0 }
        feeCents: { type: object, additionalProperties: { type: integer, minimum: 0 } }
    taxDueCents: { type: integer, minimum: 0 }
output:
  type: object
  required: [receipt, totalCents]
  properties:
    receipt: { type: string }
    totalCents: { type: integer }
declaration: { required: true }
sensitive: [input.iban]

-- +goose Up
ALTER TABLE workers ADD COLUMN labels TEXT NOT NULL DEFAULT '[]';
